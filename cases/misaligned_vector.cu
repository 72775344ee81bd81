// A kernel loads four floats at a time, and is given a slice that begins one float into its array.
//
// cudaMalloc aligns every block well, so the cast to float4 works until somebody passes `array + 1`.
#include "support.cuh"

constexpr int kSums = 256;

__global__ void sum_vectors(const float* values, float* sums) {
  const float4 v = reinterpret_cast<const float4*>(values)[threadIdx.x];
  sums[threadIdx.x] = v.x + v.y + v.z + v.w;
}

__global__ void sum_scalars(const float* values, float* sums) {
  const float* v = values + 4 * threadIdx.x;
  sums[threadIdx.x] = v[0] + v[1] + v[2] + v[3];
}

int main(int argc, char** argv) {
  const bool fixed = choose_variant(argc, argv) == "fixed";

  std::vector<float> host_values(4 * kSums + 1), expected(kSums), result(kSums);
  for (std::size_t i = 0; i < host_values.size(); ++i) host_values[i] = i;
  for (int i = 0; i < kSums; ++i) expected[i] = 16 * i + 10;
  const float* values = to_device(host_values);
  float* sums = to_device(result);
  float* other = to_device(result);

  // THE BUG: only the fix asks whether the slice is aligned for a float4.
  const float* slice = values + 1;
  const bool aligned = reinterpret_cast<std::uintptr_t>(slice) % alignof(float4) == 0;
  const auto sum_slice = fixed && !aligned ? sum_scalars : sum_vectors;

  sum_vectors<<<1, kSums>>>(values, other);
  sum_slice<<<1, kSums>>>(slice, sums);
  sum_vectors<<<1, kSums>>>(values, other);
  CHECK(cudaMemcpy(result.data(), sums, kSums * sizeof(float), cudaMemcpyDeviceToHost));

  return compare("sums", sums, expected, result, {kSums});
}
