// PyTorch's caching allocator, in libc10_cuda.so, tells libc10.so of each block that it hands out, takes back
// or refuses, whether or not a profiler runs. These two functions stand in between.
//
// Their symbols spell out their parameters, and are the same from PyTorch 2.0 on. A release that changes one
// calls another symbol, and its tensors are then simply not recorded.
#include <dlfcn.h>

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "preload/loader.h"
#include "preload/tap.h"

#define USAGE_SYMBOL "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#define REFUSAL_SYMBOL "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"

namespace gpudiag::preload {

// `c10::Device`.
struct TorchDevice {
  std::int8_t type;
  std::int8_t index;
};

namespace {

constexpr std::int8_t kCudaDevice = 1;

// Python loads libc10.so out of RTLD_NEXT's sight, and a wheel may have given it another name. But it is
// among what the caller's library needs.
template <typename Function>
Function* torchs_own(const char* symbol, const void* caller) {
  static constinit std::atomic<Function*> known = nullptr;
  if (Function* function = known.load(std::memory_order_relaxed)) return function;
  void* found = next_symbol(symbol);
  Dl_info place{};
  if (found == nullptr && dladdr(caller, &place) != 0) {
    if (void* library = dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD)) found = dlsym(library, symbol);
  }
  dlerror();  // Or the program would find our failure there.
  return known = reinterpret_cast<Function*>(found);
}

recorder::Listener* listener_for(TorchDevice device) {
  return device.type == kCudaDevice ? recording_listener() : nullptr;
}

}  // namespace

[[gnu::visibility("default")]] void report_usage(void* block, std::int64_t bytes, std::size_t live_bytes,
                                                 std::size_t pool_bytes,
                                                 TorchDevice device) asm(USAGE_SYMBOL);
[[gnu::visibility("default")]] void report_refusal(std::int64_t bytes, std::size_t live_bytes,
                                                   std::size_t pool_bytes,
                                                   TorchDevice device) asm(REFUSAL_SYMBOL);

// `bytes` is negative for a free.
[[gnu::hot]] void report_usage(void* block, std::int64_t bytes, std::size_t live_bytes,
                               std::size_t pool_bytes, TorchDevice device) {
  if (recorder::Listener* listener = listener_for(device)) {
    const auto address = reinterpret_cast<std::uintptr_t>(block);
    bytes > 0 ? listener->tensor_made(address, static_cast<std::uint64_t>(bytes), device.index)
              : listener->tensor_freed(address);
  }
  auto* const own = torchs_own<decltype(report_usage)>(USAGE_SYMBOL, __builtin_return_address(0));
  if (own != nullptr && own != report_usage) own(block, bytes, live_bytes, pool_bytes, device);
}

void report_refusal(std::int64_t bytes, std::size_t live_bytes, std::size_t pool_bytes, TorchDevice device) {
  if (recorder::Listener* listener = listener_for(device))
    listener->tensor_refused(static_cast<std::uint64_t>(bytes), {device.index, live_bytes, pool_bytes});
  auto* const own = torchs_own<decltype(report_refusal)>(REFUSAL_SYMBOL, __builtin_return_address(0));
  if (own != nullptr && own != report_refusal) own(bytes, live_bytes, pool_bytes, device);
}

}  // namespace gpudiag::preload
