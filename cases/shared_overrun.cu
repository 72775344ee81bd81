// A kernel reverses an array through dynamic shared memory, whose size is given in elements, not in bytes.
//
// The tile is then an eighth of what the kernel uses. A smaller overrun can stay inside what the hardware
// rounds the size up to, and raise nothing.
#include "support.cuh"

constexpr int kCount = 1024;

__global__ void reverse(double* values) {
  extern __shared__ double tile[];
  tile[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = tile[kCount - 1 - threadIdx.x];
}

int main(int argc, char** argv) {
  // THE BUG: the third launch parameter is in bytes.
  const std::size_t tile_size = choose_variant(argc, argv) == "fixed" ? kCount * sizeof(double) : kCount;

  std::vector<double> expected(kCount), result(kCount);
  for (int i = 0; i < kCount; ++i) expected[kCount - 1 - i] = result[i] = i;
  double* values = to_device(result);
  int* steps = to_device<int>({0});

  count_step<<<1, 1>>>(steps);
  reverse<<<1, kCount, tile_size>>>(values);
  count_step<<<1, 1>>>(steps);
  CHECK(cudaMemcpy(result.data(), values, kCount * sizeof(double), cudaMemcpyDeviceToHost));

  return compare("values", values, expected, result, {kCount});
}
