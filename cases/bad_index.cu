// A gather through an index array in which one entry was never filled in.
//
// The kernel is correct for valid data, so reading it shows nothing. One thread of 40,000 is guilty.
#include <climits>

#include "support.cuh"

constexpr int kCount = 40000;
constexpr int kThreads = 256;
constexpr int kBlocks = (kCount + kThreads - 1) / kThreads;
constexpr int kUnset = INT_MAX;

__global__ void gather(const float* table, const int* index, float* gathered) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < kCount) gathered[i] = table[index[i]];
}

int main(int argc, char** argv) {
  const bool fixed = choose_variant(argc, argv) == "fixed";

  std::vector<float> host_table(kCount), expected(kCount), result(kCount);
  std::vector<int> host_index(kCount);
  for (int i = 0; i < kCount; ++i) {
    host_table[i] = i;
    expected[i] = host_index[i] = kCount - 1 - i;
  }
  const int* good_index = to_device(host_index);
  if (!fixed) host_index[1234] = kUnset;  // THE BUG: a marker for "no entry" is used as an index.
  const int* index = to_device(host_index);
  const float* table = to_device(host_table);
  float* gathered = to_device(result);
  float* other = to_device(result);

  gather<<<kBlocks, kThreads>>>(table, good_index, other);
  gather<<<kBlocks, kThreads>>>(table, index, gathered);
  gather<<<kBlocks, kThreads>>>(table, good_index, other);
  CHECK(cudaMemcpy(result.data(), gathered, kCount * sizeof(float), cudaMemcpyDeviceToHost));

  return compare("gathered", gathered, expected, result, {kCount});
}
