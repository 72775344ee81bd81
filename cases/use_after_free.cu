// A workspace is freed after what was once its last use, and a later step still reads it.
//
// The workspace is large, so the driver unmaps it at once. A small one would stay mapped, and the same bug
// would silently read whatever took its place.
#include "support.cuh"

constexpr int kCount = 1024;
constexpr int kThreads = 256;
constexpr std::size_t kWorkspaceBytes = 32 << 20;

__global__ void fill_weights(float* weights) { weights[blockIdx.x * blockDim.x + threadIdx.x] = 3; }

__global__ void apply_weights(const float* weights, float* values) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  values[i] *= weights[i];
}

int main(int argc, char** argv) {
  const bool fixed = choose_variant(argc, argv) == "fixed";

  std::vector<float> result(kCount, 2);
  float* values = to_device(result);
  int* steps = to_device<int>({0});
  float* workspace = nullptr;
  CHECK(cudaMalloc(&workspace, kWorkspaceBytes));

  count_step<<<1, 1>>>(steps);
  fill_weights<<<kCount / kThreads, kThreads>>>(workspace);
  apply_weights<<<kCount / kThreads, kThreads>>>(workspace, values);
  if (!fixed) CHECK(cudaFree(workspace));  // THE BUG: it is needed once more.

  count_step<<<1, 1>>>(steps);
  apply_weights<<<kCount / kThreads, kThreads>>>(workspace, values);
  count_step<<<1, 1>>>(steps);
  CHECK(cudaMemcpy(result.data(), values, kCount * sizeof(float), cudaMemcpyDeviceToHost));

  return compare("values", values, std::vector<float>(kCount, 18), result, {kCount});
}
