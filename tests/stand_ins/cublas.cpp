// A stand-in for cuBLAS of one major VERSION. Each product launches a kernel, and prints what it was given.
#include <cuda.h>

#include <array>
#include <iostream>

#include "settings.h"

namespace {

int multiply(const auto&... given) {
  std::cout << "cuBLAS " << VERSION << ':';
  ((std::cout << ' ' << given), ...) << '\n' << std::flush;
  CUfunction function = nullptr;
  cuModuleGetFunction(&function, nullptr, "_Z8bad_loadPfPKfil");
  const long index = stand_in::setting("STAND_IN_PRODUCT_FAULTS", 0) != 0 ? stand_in::kFar : 0;
  std::array<long, 4> values = {0x7fd8afe00000, 0x7fd8afe27200, 40000, index};
  std::array<void*, 4> arguments = {values.data(), &values[1], &values[2], &values[3]};
  return cuLaunchKernel(function, 157, 1, 1, 256, 1, 1, 0, nullptr, arguments.data(), nullptr);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): cuBLAS's names.
extern "C" int cublasSgemm_v2(long handle, int transa, int transb, int m, int n, int k, long alpha, long a,
                              int lda, long b, int ldb, long beta, long c, int ldc) {
  return multiply(handle, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}

extern "C" int cublasGemmStridedBatchedEx(long handle, int transa, int transb, int m, int n, int k,
                                          long alpha, long a, int type_a, int lda, long stride_a, long b,
                                          int type_b, int ldb, long stride_b, long beta, long c, int type_c,
                                          int ldc, long stride_c, int count, int compute_type,
                                          int algorithm) {
  return multiply(handle, transa, transb, m, n, k, alpha, a, type_a, lda, stride_a, b, type_b, ldb, stride_b,
                  beta, c, type_c, ldc, stride_c, count, compute_type, algorithm);
}
// NOLINTEND(readability-identifier-naming)
