// A Fortran kernel with assumed-shape arrays, called without an interface.
//
//   attributes(global) subroutine saxpy(x, y, a)
//     real :: x(:), y(:)
//
// The kernel expects a descriptor for each array. A caller that cannot see its interface passes the
// address of the data, so the first floats of each array are read as a pointer and a length.
#include "support.cuh"

constexpr int kCount = 40000;
constexpr int kThreads = 256;
constexpr int kBlocks = (kCount + kThreads - 1) / kThreads;

struct Descriptor {
  float* base;
  long extent;
};

__global__ void saxpy(const Descriptor* x, const Descriptor* y, float a) {
  const long i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= x->extent) return;
  const float old = y->base[i];
  y->base[i] = old + a * x->base[i];
}

__global__ void ramp(float* values, float slope) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < kCount) values[i] = slope * (i + 1);
}

int main(int argc, char** argv) {
  const bool has_interface = choose_variant(argc, argv) == "fixed";

  std::vector<float> result(kCount);
  float* x = to_device(result);
  float* y = to_device(result);
  int* steps = to_device<int>({0});
  const Descriptor* descriptors = to_device<Descriptor>({{x, kCount}, {y, kCount}});

  // THE BUG: with no interface, the data itself goes where a descriptor belongs.
  const auto* x_argument = has_interface ? descriptors : reinterpret_cast<const Descriptor*>(x);
  const auto* y_argument = has_interface ? descriptors + 1 : reinterpret_cast<const Descriptor*>(y);

  ramp<<<kBlocks, kThreads>>>(x, 1);
  ramp<<<kBlocks, kThreads>>>(y, 3);
  count_step<<<1, 1>>>(steps);
  saxpy<<<kBlocks, kThreads>>>(x_argument, y_argument, 2);
  count_step<<<1, 1>>>(steps);
  ramp<<<kBlocks, kThreads>>>(x, 0);
  CHECK(cudaMemcpy(result.data(), y, kCount * sizeof(float), cudaMemcpyDeviceToHost));

  std::vector<float> expected(kCount);
  for (int i = 0; i < kCount; ++i) expected[i] = 5.0f * (i + 1);
  return compare("y", y, expected, result, {kCount});
}
