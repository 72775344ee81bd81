// The little that every case needs. Build one alone with: nvcc -I include cases/NAME.cu
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "gpudiag/result_check.h"

// Ends the program as most CUDA programs do: by blaming the call that returned the error.
#define CHECK(call)                                                                         \
  do {                                                                                      \
    if (const cudaError_t error = (call); error != cudaSuccess) {                           \
      std::fprintf(stderr, "%s FAILED: %d(%s)\n", #call, error, cudaGetErrorString(error)); \
      std::exit(1);                                                                         \
    }                                                                                       \
  } while (false)

inline std::string_view choose_variant(int argc, char** argv,
                                       std::initializer_list<const char*> variants = {"faulty", "fixed"}) {
  for (const std::string_view variant : variants) {
    if (argc == 2 && variant == argv[1]) return variant;
  }
  std::fprintf(stderr, "usage: %s VARIANT, which is one of:", argv[0]);
  for (const char* variant : variants) std::fprintf(stderr, " %s", variant);
  std::fprintf(stderr, "\n");
  std::exit(2);
}

template <typename T>
T* to_device(const std::vector<T>& values) {
  T* device = nullptr;
  CHECK(cudaMalloc(&device, values.size() * sizeof(T)));
  CHECK(cudaMemcpy(device, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return device;
}

// Innocent work, to run before and after a guilty kernel.
__global__ void count_step(int* steps) { atomicAdd(steps, 1); }

// Prints the largest error, leaves both arrays for gpudiag, and returns the program's exit status.
template <typename T>
int compare(const char* name, const T* device, const std::vector<T>& expected, const std::vector<T>& actual,
            std::initializer_list<std::size_t> extents, double tolerance = 0) {
  double max_error = 0;
  for (std::size_t i = 0; i < expected.size() && !std::isnan(max_error); ++i) {
    max_error = std::max(std::abs(static_cast<double>(actual[i]) - expected[i]), max_error);
  }
  std::printf("max error in %s: %g\n", name, max_error);
  if (!gpudiag::check_values(name, device, expected.data(), actual.data(), extents, tolerance)) {
    std::perror("cannot write the result check");
  }
  return max_error <= tolerance ? 0 : 1;
}
