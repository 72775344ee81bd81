// What the recorder is told of NCCL's, PyTorch's and cuBLAS's work. That comes through other libraries of
// gpudiag's than the one that it lives in, so this is all that those share with it. Thread-safe.
#pragma once

#include <dlfcn.h>

#include <cstdint>
#include <cstdlib>

#include "contract/matrix_product.h"
#include "contract/recording_format.h"

namespace gpudiag::recorder {

struct CommunicatorFacts {
  std::uint64_t hash = 0;
  const char* name = nullptr;
  int rank = 0;
  int ranks = 0;  // 0 is unknown.
};

// The word by which NCCL is told which events to give. All of a process's communicators share it.
//
// The events of a kernel's start and end would slow a graph's replays, so the word has another value while a
// graph is being captured. They must then stay off for good. NCCL matches them to calls by a count that the
// host and the GPU each keep, and replays move only the GPU's. It would wait for ever for the next such
// event, and so would the program as it destroys the communicator.
struct EventMask {
  int* word = nullptr;
  int usual = 0;
  int in_a_capture = 0;
  int of_kernels = 0;  // Those events, among the usual ones.
  bool counts_replays = false;
};

// Its texts are NCCL's constants.
struct CollectiveCall {
  const char* kind = nullptr;
  const char* type = nullptr;
  std::uint64_t count = 0;
  int root = -1;
  bool between_two = false;
  std::uint64_t number = 0;  // 0 leaves the counting to the recorder.
};

// As PyTorch's allocator gives them.
struct PoolTotals {
  int device = 0;
  std::uint64_t live_bytes = 0;
  std::uint64_t pool_bytes = 0;
};

struct ProductCall {
  const char* routine = nullptr;  // A constant.
  format::Matrices matrices{};
};

class Listener {
 public:
  // Returns its number, or 0 when it is not recorded.
  virtual std::uint32_t communicator_made(const EventMask& mask) noexcept = 0;
  virtual void name_communicator(std::uint32_t communicator, const CommunicatorFacts& facts) noexcept = 0;
  virtual void communicator_gone(std::uint32_t communicator) noexcept = 0;

  // Returns a ticket for the three that follow, or 0.
  virtual std::uint64_t collective_called(std::uint32_t communicator,
                                          const CollectiveCall& call) noexcept = 0;
  virtual void collective_queued(std::uint64_t ticket, const char* kind, int peer) noexcept = 0;
  virtual void channel_started(std::uint64_t ticket) noexcept = 0;
  virtual void channel_ended(std::uint64_t ticket) noexcept = 0;

  virtual void collective_captured() noexcept = 0;

  virtual void tensor_made(std::uint64_t address, std::uint64_t bytes, int device) noexcept = 0;
  virtual void tensor_freed(std::uint64_t address) noexcept = 0;
  virtual void tensor_refused(std::uint64_t bytes, const PoolTotals& totals) noexcept = 0;

  // The calling thread's launches are part of this product, until it is given null.
  virtual void inside_product(const ProductCall* product) noexcept = 0;
  virtual void product_overran(const ProductCall& product) noexcept = 0;

  // The innermost library on the calling thread's stack that keeps a pool.
  virtual format::Pool pool_of_caller() noexcept = 0;

  // The calling thread's driver calls are gpudiag's own, from now or until now. These nest.
  virtual void overlook_this_thread(bool from_now) noexcept = 0;

 protected:
  ~Listener() = default;
};

// Each tap exports a function of this name and type. It gives null where that tap does not record, as in a
// forked child.
inline constexpr const char* kListenerSymbol = "gpudiag_listener";
using GetListener = Listener* (*)();

// That of the tap which records, once CUDA has started. Null where there is none.
inline GetListener find_listener() {
  auto get = reinterpret_cast<GetListener>(dlsym(RTLD_DEFAULT, kListenerSymbol));
  if (const char* trace_tap = std::getenv("CUDA_INJECTION64_PATH");
      trace_tap != nullptr && (get == nullptr || get() == nullptr)) {
    void* library = dlopen(trace_tap, RTLD_LAZY | RTLD_NOLOAD);
    get = library != nullptr ? reinterpret_cast<GetListener>(dlsym(library, kListenerSymbol)) : nullptr;
  }
  dlerror();  // Or the program would find our failure there.
  return get;
}

}  // namespace gpudiag::recorder
