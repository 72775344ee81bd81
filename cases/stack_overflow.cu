// Finds the root of a node in a union-find forest by recursion, compressing the path on the way back.
//
// A thread's stack is 1 KiB unless the program asks for more, and the compiler cannot size a recursion. It
// works while the trees are shallow, and one long chain overflows it.
#include "support.cuh"

constexpr int kNodes = 128;

__device__ __noinline__ int find_root(int* parent, int node) {
  if (parent[node] != node) parent[node] = find_root(parent, parent[node]);
  return parent[node];
}

__global__ void compress_path(int* parent, int node) { find_root(parent, node); }

int main(int argc, char** argv) {
  // THE BUG: only the fix asks for a stack that holds a frame for each node.
  if (choose_variant(argc, argv) == "fixed") CHECK(cudaDeviceSetLimit(cudaLimitStackSize, kNodes * 64));

  std::vector<int> result(kNodes);
  for (int node = 1; node < kNodes; ++node) result[node] = node - 1;
  int* parent = to_device(result);

  compress_path<<<1, 1>>>(parent, 3);
  compress_path<<<1, 1>>>(parent, kNodes - 1);
  compress_path<<<1, 1>>>(parent, 5);
  CHECK(cudaMemcpy(result.data(), parent, kNodes * sizeof(int), cudaMemcpyDeviceToHost));

  return compare("parent", parent, std::vector<int>(kNodes, 0), result, {kNodes});
}
