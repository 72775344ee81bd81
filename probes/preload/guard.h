// Serves a program's device allocations so that each ends at an unmapped page. Thread-safe.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "recorder/recorder.h"

namespace gpudiag::preload {

class Guard {
 public:
  // `unguarded` is told why an allocation was left to the driver.
  Guard(std::size_t alignment, std::function<void(CUresult)> unguarded);
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  ~Guard();

  // The result of a call that was served here. Nothing for one that is to be passed on.
  std::optional<CUresult> serve(const recorder::DriverCall& call);

  // As `cuMemGetAddressRange`. Nothing for an address in no guarded block.
  std::optional<CUresult> range_of(CUdeviceptr address, CUdeviceptr* base, std::size_t* bytes);

  void context_destroyed(std::uint32_t context);

 private:
  // An unmapped page, the mapped ones, and another unmapped page.
  struct GuardedAllocation {
    CUdeviceptr reserved = 0;
    std::size_t page_bytes = 0;
    std::size_t mapped_bytes = 0;
    std::size_t bytes = 0;
    std::uint32_t context = 0;
    CUcontext owner = nullptr;  // That context.
  };
  using Blocks = std::map<CUdeviceptr, GuardedAllocation>;  // By the address that the program was given.
  struct Functions;

  std::optional<CUresult> allocate(CUdeviceptr* address, std::size_t bytes, std::size_t alignment,
                                   std::uint32_t context);
  CUresult map(GuardedAllocation& block, CUdevice device, std::size_t usable_bytes);
  std::optional<CUresult> free(CUdeviceptr address, CUstream stream);
  Blocks::iterator release(Blocks::iterator block);
  CUresult wait_for(CUcontext owner) const;
  bool is_capturing(CUstream stream) const;

  std::size_t alignment_;
  std::function<void(CUresult)> unguarded_;
  std::unique_ptr<const Functions> driver_;
  std::mutex lock_;
  Blocks blocks_;
  std::size_t wasted_bytes_ = 0;
  std::deque<GuardedAllocation>
      freed_;  // Their addresses stay reserved for a while, so that a use after free faults.
};

}  // namespace gpudiag::preload
