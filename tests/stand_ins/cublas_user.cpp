// A library that is linked to cuBLAS, as a framework's are. Its matrices have 4,096 bytes each.
#include <cuda.h>

#include <array>

// NOLINTBEGIN(readability-identifier-naming, readability-named-parameter): cuBLAS's names.
extern "C" int cublasSgemm_v2(long, int, int, int, int, int, long, CUdeviceptr, int, CUdeviceptr, int, long,
                              CUdeviceptr, int);
extern "C" int cublasGemmStridedBatchedEx(long, int, int, int, int, int, long, CUdeviceptr, int, int, long,
                                          CUdeviceptr, int, int, long, long, CUdeviceptr, int, int, long, int,
                                          int, int);
// NOLINTEND(readability-identifier-naming, readability-named-parameter)

namespace {

std::array<CUdeviceptr, 3> matrices;

}  // namespace

extern "C" void start() {
  cuInit(0);
  for (CUdeviceptr& matrix : matrices) cuMemAlloc(&matrix, 4096);  // allocates
}

extern "C" void multiply(int transb, int m, int n, int k, int lda, int ldb, int ldc) {
  const auto [a, b, c] = matrices;
  cublasSgemm_v2(1, 0, transb, m, n, k, 2, a, lda, b, ldb, 3, c, ldc);  // multiplies
  cuCtxSynchronize();
}

// Of 8 by 8 halves.
extern "C" void multiply_batch(int stride_c, int count) {
  const auto [a, b, c] = matrices;
  cublasGemmStridedBatchedEx(1, 0, 0, 8, 8, 8, 2, a, 2, 8, 64, b, 2, 8, 0, 3, c, 2, 8, stride_c, count, 68,
                             -1);
  cuCtxSynchronize();
}
