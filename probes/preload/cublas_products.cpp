#include "preload/cublas_products.h"

#include <library_types.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "preload/import_slots.h"
#include "preload/tap.h"
#include "recorder/loaded_module.h"

namespace gpudiag::preload {
namespace {

// cuBLAS's handles and enums are given as the pointers and integers that they are.
using Status = int;
using Data = const void*;
using Stride = long long;
constexpr Status kSuccess = 0;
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

format::Matrices sgemm_ex(Data /*handle*/, int transa, int transb, int m, int n, int k, Data /*alpha*/,
                          Data a, int type_a, int lda, Data b, int type_b, int ldb, Data /*beta*/, Data c,
                          int type_c, int ldc) {
  return matrices_of({transa, transb, m, n, k}, {a, type_a, lda}, {b, type_b, ldb}, {c, type_c, ldc});
}

format::Matrices gemm_ex(Data /*handle*/, int transa, int transb, int m, int n, int k, Data /*alpha*/, Data a,
                         int type_a, int lda, Data b, int type_b, int ldb, Data /*beta*/, Data c, int type_c,
                         int ldc, int /*compute_type*/, int /*algorithm*/) {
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

bool lies_in_cublas(const void* function) {
  const char* file = recorder::module_holding(reinterpret_cast<std::uintptr_t>(function)).name;
  return file != nullptr && std::string_view(file).find("libcublas") != std::string_view::npos;
}

// One module's way to one function. Two modules may be bound to two copies of cuBLAS.
struct Route {
  ImportSlot slot;
  std::atomic<void*> function = nullptr;
  void* lazy_stub = nullptr;  // What the slot first held, if that leads to the loader.
};

#ifdef __x86_64__
constexpr bool kCanCallLazyStub = true;
#else
constexpr bool kCanCallLazyStub = false;  // Arm's expects the slot's address in a register.
#endif

constexpr std::size_t kMostRoutes = 16;  // To each function. Further modules are left alone.

// Each `Describe` stands for one function of cuBLAS's.
template <auto Describe>
class ProductHook;

template <typename... Arguments, format::Matrices (*Describe)(Arguments...)>
class ProductHook<Describe> {
 public:
  static void install(const char* symbol, const ImportSlot& slot) {
    constexpr auto kHooks = hooks(std::make_index_sequence<kMostRoutes>());
    const auto is_usable = [&](const Route& route) {
      return route.slot.place == slot.place || route.slot.place == nullptr;
    };
    const auto route = std::ranges::find_if(routes, is_usable);
    if (route == routes.end() || (slot.is_lazy && !kCanCallLazyStub)) return;
    void* hook = reinterpret_cast<void*>(kHooks.at(static_cast<std::size_t>(route - routes.begin())));
    void* function = slot.function();
    // A slot that has changed is a new module's, or another tool has hooked it and will call our hook.
    if (route->slot.place != nullptr && !slot.is_lazy && !lies_in_cublas(function)) return;
    name = symbol;
    route->slot = slot;
    route->lazy_stub = slot.is_lazy ? function : nullptr;
    route->function = function;
    slot.redirect(hook);
  }

 private:
  using Function = Status (*)(Arguments...);

  template <std::size_t... Index>
  static constexpr std::array<Function, kMostRoutes> hooks(std::index_sequence<Index...> /*all*/) {
    return {call_by_route<Index>...};
  }

  template <std::size_t Index>
  static Status call_by_route(Arguments... arguments) {
    return call(routes[Index], call_by_route<Index>, arguments...);
  }

  [[gnu::noinline]] static Status call(Route& route, Function hook, Arguments... arguments) {
    void* function = route.function;
    const Status status = record(reinterpret_cast<Function>(function), arguments...);
    if (function != route.lazy_stub) return status;
    // The loader has now put the real function in the hook's place.
    if (void* bound = route.slot.function(); bound != reinterpret_cast<void*>(hook)) {
      route.function = bound;
      route.slot.redirect(reinterpret_cast<void*>(hook));
    }
    return status;
  }

  static Status record(Function own, Arguments... arguments) {
    recorder::Listener* listener = recording_listener();
    if (listener == nullptr) return own(arguments...);
    const recorder::ProductCall product{name, Describe(arguments...)};
    listener->inside_product(&product);
    const Status status = own(arguments...);
    listener->inside_product(nullptr);
    if (status == kSuccess && std::ranges::any_of(product.matrices, overruns_a_guard))
      listener->product_overran(product);
    return status;
  }

  static constinit inline std::atomic<const char*> name = nullptr;
  static constinit inline std::array<Route, kMostRoutes> routes;
};

struct KnownProduct {
  const char* symbol;
  void (*install)(const char* symbol, const ImportSlot& slot);
};

constexpr auto kProducts = std::to_array<KnownProduct>({
    {"cublasHgemm", ProductHook<gemm<CUDA_R_16F>>::install},
    {"cublasSgemm_v2", ProductHook<gemm<CUDA_R_32F>>::install},
    {"cublasDgemm_v2", ProductHook<gemm<CUDA_R_64F>>::install},
    {"cublasCgemm_v2", ProductHook<gemm<CUDA_C_32F>>::install},
    {"cublasZgemm_v2", ProductHook<gemm<CUDA_C_64F>>::install},
    {"cublasHgemmStridedBatched", ProductHook<batched<CUDA_R_16F>>::install},
    {"cublasSgemmStridedBatched", ProductHook<batched<CUDA_R_32F>>::install},
    {"cublasDgemmStridedBatched", ProductHook<batched<CUDA_R_64F>>::install},
    {"cublasCgemmStridedBatched", ProductHook<batched<CUDA_C_32F>>::install},
    {"cublasZgemmStridedBatched", ProductHook<batched<CUDA_C_64F>>::install},
    {"cublasSgemmEx", ProductHook<sgemm_ex>::install},
    {"cublasGemmEx", ProductHook<gemm_ex>::install},
    {"cublasGemmStridedBatchedEx", ProductHook<batched_ex>::install},
});

}  // namespace

void hook_products() {
  visit_new_slots("cublas", [](std::string_view symbol, const ImportSlot& slot) {
    for (const KnownProduct& product : kProducts) {
      if (symbol == product.symbol) product.install(product.symbol, slot);
    }
  });
}

}  // namespace gpudiag::preload
