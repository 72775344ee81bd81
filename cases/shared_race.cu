// A block reverses an array through shared memory, with no barrier between the writes and the reads.
//
// No error is raised, and the values are often right: it depends on which warp runs first. Only
// compute-sanitizer shows the race every time.
#include <numeric>

#include "support.cuh"

constexpr int kThreads = 128;

__global__ void mirror(float* values, bool waits) {
  __shared__ float staged[kThreads];
  staged[threadIdx.x] = values[threadIdx.x];
  if (waits) __syncthreads();  // THE BUG: only the fix waits.
  values[threadIdx.x] = staged[kThreads - 1 - threadIdx.x];
}

int main(int argc, char** argv) {
  const bool fixed = choose_variant(argc, argv) == "fixed";

  std::vector<float> result(kThreads);
  std::iota(result.begin(), result.end(), 0.0F);
  const std::vector<float> expected(result.rbegin(), result.rend());
  float* values = to_device(result);

  mirror<<<1, kThreads>>>(values, fixed);
  CHECK(cudaMemcpy(result.data(), values, kThreads * sizeof(float), cudaMemcpyDeviceToHost));

  return compare("values", values, expected, result, {kThreads});
}
