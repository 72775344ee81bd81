#include "preload/cublas_products.h"

#include <library_types.h>

#include <algorithm>
#include <array>

#include "preload/assembly.h"
#include "preload/own_definition.h"
#include "preload/tap.h"

namespace gpudiag::preload {
namespace {

// cuBLAS's handles and enums are given as the pointers and integers that they are.
using Status = int;
using Data = const void*;
using Stride = long long;
constexpr Status kSuccess = 0;
constexpr Status kNotInitialized = 1;
constexpr int kAsStored = 0;  // CUBLAS_OP_N

struct Operand {
  Data address = nullptr;
  int type = 0;
  int leading = 0;
  Stride stride = 0;
};

struct Shape {
  int transa = 0;
  int transb = 0;
  int m = 0;
  int n = 0;
  int k = 0;
  int count = 1;
};

std::uint32_t bytes_of(int type) {
  switch (type) {
    case CUDA_R_8I:
      return 1;
    case CUDA_R_16F:
    case CUDA_R_16BF:
    case CUDA_C_8I:
      return 2;
    case CUDA_R_32F:
    case CUDA_R_32I:
      return 4;
    case CUDA_R_64F:
    case CUDA_C_32F:
      return 8;
    case CUDA_C_64F:
      return 16;
    default:
      return 0;
  }
}

format::Matrices matrices_of(const Shape& shape, const Operand& a, const Operand& b, const Operand& c) {
  const auto stored = [&](const Operand& operand, int transposed, int rows, int columns) {
    if (transposed != kAsStored) std::swap(rows, columns);
    const auto address = reinterpret_cast<std::uintptr_t>(operand.address);
    return format::Matrix{.address = address,
                          .room_bytes = guarded_room(address),
                          .stride = operand.stride,
                          .count = shape.m > 0 && shape.n > 0 ? shape.count : 0,
                          .rows = rows,
                          .columns = columns,
                          .leading = operand.leading,
                          .element_bytes = bytes_of(operand.type)};
  };
  return {stored(a, shape.transa, shape.m, shape.k), stored(b, shape.transb, shape.k, shape.n),
          stored(c, kAsStored, shape.m, shape.n)};
}

// One of these for each list of parameters that cuBLAS has.
template <cudaDataType Type>
format::Matrices gemm(Data /*handle*/, int transa, int transb, int m, int n, int k, Data /*alpha*/, Data a,
                      int lda, Data b, int ldb, Data /*beta*/, Data c, int ldc) {
  return matrices_of({transa, transb, m, n, k}, {a, Type, lda}, {b, Type, ldb}, {c, Type, ldc});
}

template <cudaDataType Type>
format::Matrices batched(Data /*handle*/, int transa, int transb, int m, int n, int k, Data /*alpha*/, Data a,
                         int lda, Stride stride_a, Data b, int ldb, Stride stride_b, Data /*beta*/, Data c,
                         int ldc, Stride stride_c, int count) {
  return matrices_of({transa, transb, m, n, k, count}, {a, Type, lda, stride_a}, {b, Type, ldb, stride_b},
                     {c, Type, ldc, stride_c});
}

template <typename... Choices>
format::Matrices gemm_ex(Data /*handle*/, int transa, int transb, int m, int n, int k, Data /*alpha*/, Data a,
                         int type_a, int lda, Data b, int type_b, int ldb, Data /*beta*/, Data c, int type_c,
                         int ldc, Choices... /*of_the_method*/) {
  return matrices_of({transa, transb, m, n, k}, {a, type_a, lda}, {b, type_b, ldb}, {c, type_c, ldc});
}

format::Matrices batched_ex(Data /*handle*/, int transa, int transb, int m, int n, int k, Data /*alpha*/,
                            Data a, int type_a, int lda, Stride stride_a, Data b, int type_b, int ldb,
                            Stride stride_b, Data /*beta*/, Data c, int type_c, int ldc, Stride stride_c,
                            int count, int /*compute_type*/, int /*algorithm*/) {
  return matrices_of({transa, transb, m, n, k, count}, {a, type_a, lda, stride_a}, {b, type_b, ldb, stride_b},
                     {c, type_c, ldc, stride_c});
}

bool overruns_a_guard(const format::Matrix& matrix) {
  return matrix.room_bytes != 0 && format::spanned_bytes(matrix) > static_cast<double>(matrix.room_bytes);
}

template <const char* const& Symbol, auto Describe>
struct ProductHook;

template <const char* const& Symbol, typename... Arguments, format::Matrices (*Describe)(Arguments...)>
struct ProductHook<Symbol, Describe> {
  static Status call(Arguments... arguments) {
    const auto own =
        reinterpret_cast<decltype(&call)>(definition_behind(__builtin_return_address(0), Symbol));
    if (own == nullptr) return kNotInitialized;
    recorder::Listener* listener = recording_listener();
    if (listener == nullptr) return own(arguments...);
    const recorder::ProductCall product{Symbol, Describe(arguments...)};
    listener->inside_product(&product);
    const Status status = own(arguments...);
    listener->inside_product(nullptr);
    if (status == kSuccess && std::ranges::any_of(product.matrices, overruns_a_guard))
      listener->product_overran(product);
    return status;
  }
};

constexpr auto kSgemmEx = gemm_ex<>;
constexpr auto kGemmEx = gemm_ex<int, int>;

// clang-format off
#define GPUDIAG_PRODUCTS(X) \
  X(cublasHgemm, gemm<CUDA_R_16F>) \
  X(cublasSgemm_v2, gemm<CUDA_R_32F>) \
  X(cublasDgemm_v2, gemm<CUDA_R_64F>) \
  X(cublasCgemm_v2, gemm<CUDA_C_32F>) \
  X(cublasZgemm_v2, gemm<CUDA_C_64F>) \
  X(cublasHgemmStridedBatched, batched<CUDA_R_16F>) \
  X(cublasSgemmStridedBatched, batched<CUDA_R_32F>) \
  X(cublasDgemmStridedBatched, batched<CUDA_R_64F>) \
  X(cublasCgemmStridedBatched, batched<CUDA_C_32F>) \
  X(cublasZgemmStridedBatched, batched<CUDA_C_64F>) \
  X(cublasSgemmEx, kSgemmEx) \
  X(cublasGemmEx, kGemmEx) \
  X(cublasGemmStridedBatchedEx, batched_ex)
// clang-format on

// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses)
#define DEFINE_PRODUCT(symbol, describe)                                         \
  constexpr const char* name_of_##symbol = #symbol;                              \
  [[gnu::used]] constinit auto hook_of_##symbol asm("gpudiag_linked_" #symbol) = \
      ProductHook<name_of_##symbol, describe>::call;                             \
  GPUDIAG_EXPORT_JUMP(#symbol, "gpudiag_linked_" #symbol)
GPUDIAG_PRODUCTS(DEFINE_PRODUCT)
// NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses)

#define NAME_PRODUCT(symbol, describe) std::string_view(#symbol),

}  // namespace

bool is_a_product(std::string_view symbol) {
  return std::ranges::count(std::array{GPUDIAG_PRODUCTS(NAME_PRODUCT)}, symbol) != 0;
}

}  // namespace gpudiag::preload
