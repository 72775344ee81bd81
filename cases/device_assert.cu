// A histogram of class labels, with an assert that each label is below the number of classes.
//
// The data has one class more than the program was told, as when labels count from 1. The assert does its
// job, but the error still comes from a later call.
#undef NDEBUG
#include <cassert>

#include "support.cuh"

constexpr int kCount = 512;
constexpr int kThreads = 128;

__global__ void count_labels(const int* labels, int classes, int* counts) {
  const int label = labels[blockIdx.x * blockDim.x + threadIdx.x];
  assert(label < classes);
  atomicAdd(&counts[label], 1);
}

int main(int argc, char** argv) {
  const int classes = choose_variant(argc, argv) == "fixed" ? 11 : 10;  // THE BUG: label 10 occurs.

  std::vector<int> host_labels(kCount), expected(11), result(11);
  for (int i = 0; i < kCount; ++i) ++expected[host_labels[i] = i == 300 ? 10 : i % 10];
  const int* labels = to_device(host_labels);
  int* counts = to_device(result);
  int* steps = to_device<int>({0});

  count_step<<<1, 1>>>(steps);
  count_labels<<<kCount / kThreads, kThreads>>>(labels, classes, counts);
  count_step<<<1, 1>>>(steps);
  CHECK(cudaMemcpy(result.data(), counts, result.size() * sizeof(int), cudaMemcpyDeviceToHost));

  return compare("counts", counts, expected, result, {result.size()});
}
