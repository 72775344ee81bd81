// Serves a program's device allocations so that each ends at an unmapped page. Thread-safe.
//
// A framework whose pool is off allocates for each array, and mapping takes far longer than its kernels do.
// So its freed blocks stay mapped as spares, and are used again. The program's own are unmapped.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "preload/block_shares.h"
#include "preload/guard_order.h"

namespace gpudiag::preload {

class Guard {
 public:
  using Mark = std::function<void(int value, const char* kind)>;  // Leaves a marker in the live folder.

  // `shares`, which may be null, is told of each block.
  Guard(std::size_t alignment, Mark mark, BlockShares* shares);
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  ~Guard();

  // The result of a call that was served here. Nothing for one that is to be passed on.
  std::optional<CUresult> serve(recorder::DriverCall& call);

  // Of a call that was passed on.
  void after(const recorder::DriverCall& call, CUresult result) { order_.after(call, result); }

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
    bool is_a_frameworks = false;

    [[nodiscard]] CUdeviceptr start() const { return reserved + page_bytes; }
  };
  using Blocks = std::map<CUdeviceptr, GuardedAllocation>;  // By the address that the program was given.
  struct Functions;

  std::optional<CUresult> allocate(CUdeviceptr* address, std::size_t bytes, std::size_t alignment,
                                   recorder::DriverCall& call);
  std::optional<CUresult> free(CUdeviceptr address, CUstream stream);
  CUresult wait_for_all();

  // The caller of each of these holds the lock.
  bool take_spare(GuardedAllocation& block, std::size_t usable_bytes);
  CUresult make(GuardedAllocation& block, std::size_t usable_bytes);
  CUresult map(GuardedAllocation& block, CUdevice device, std::size_t usable_bytes);
  void fill(const GuardedAllocation& block);
  GuardedAllocation forget(Blocks::iterator block);
  void release(const GuardedAllocation& block);

  CUresult wait_for(CUcontext owner) const;
  bool is_capturing(CUstream stream) const;

  std::size_t alignment_;
  Mark mark_;
  std::unique_ptr<const Functions> driver_;
  BlockShares* shares_;
  GuardOrder order_;
  std::mutex lock_;
  Blocks blocks_;
  std::set<format::Pool> unpooled_;
  std::multimap<std::pair<std::uint32_t, std::size_t>, GuardedAllocation> spares_;  // By context and size.
  std::map<std::uint32_t, std::pair<CUcontext, CUstream>>
      contexts_;  // Each with the stream that fills its blocks.
  std::size_t wasted_bytes_ = 0;
  std::deque<GuardedAllocation>
      freed_;  // Their addresses stay reserved for a while, so that a use after free faults.
};

}  // namespace gpudiag::preload
