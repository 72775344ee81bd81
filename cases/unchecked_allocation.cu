// cudaMalloc fails, nobody looks at what it returned, and a kernel is given the null pointer.
//
// The cause is "out of memory", but what the user sees is an illegal address in a later copy.
#include "support.cuh"

constexpr int kCount = 1024;
constexpr int kThreads = 256;
constexpr std::size_t kGenerousBytes = std::size_t{1} << 42;  // More than any GPU has.

__global__ void accumulate(const float* values, float* totals) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  totals[i] += values[i];
}

int main(int argc, char** argv) {
  const bool fixed = choose_variant(argc, argv) == "fixed";

  std::vector<float> result(kCount, 2);
  float* totals = to_device(result);
  int* steps = to_device<int>({0});

  float* cache = nullptr;
  const cudaError_t status = cudaMalloc(&cache, kGenerousBytes);  // THE BUG: only the fix reads `status`.
  if (fixed && status != cudaSuccess) cache = to_device(std::vector<float>(kCount, 5));

  count_step<<<1, 1>>>(steps);
  accumulate<<<kCount / kThreads, kThreads>>>(cache, totals);
  count_step<<<1, 1>>>(steps);
  CHECK(cudaMemcpy(result.data(), totals, kCount * sizeof(float), cudaMemcpyDeviceToHost));

  return compare("totals", totals, std::vector<float>(kCount, 7), result, {kCount});
}
