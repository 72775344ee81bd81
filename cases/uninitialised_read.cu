// A kernel adds to totals that nothing has set to 0.
//
// Fresh memory is mostly 0, so a test passes. In a long job the block has been used before, and the totals
// are wrong. Only compute-sanitizer shows the read every time.
#include "support.cuh"

constexpr int kCount = 64;

__global__ void add_to_totals(const float* values, float* totals) {
  totals[threadIdx.x] += values[threadIdx.x];
}

int main(int argc, char** argv) {
  const bool fixed = choose_variant(argc, argv) == "fixed";

  const std::vector<float> expected(kCount, 3);
  const float* values = to_device(expected);
  float* totals = nullptr;
  CHECK(cudaMalloc(&totals, kCount * sizeof(float)));
  if (fixed) CHECK(cudaMemset(totals, 0, kCount * sizeof(float)));  // THE BUG: only the fix does this.

  add_to_totals<<<1, kCount>>>(values, totals);
  std::vector<float> result(kCount);
  CHECK(cudaMemcpy(result.data(), totals, kCount * sizeof(float), cudaMemcpyDeviceToHost));

  return compare("totals", totals, expected, result, {kCount});
}
