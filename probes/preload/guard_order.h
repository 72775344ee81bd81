// `cudaFree` waits for the GPU, and a framework without its pool relies on that. Where a freed block is used
// again and not unmapped, the wait is needed only if work is on more than one stream. Thread-safe.
#pragma once

#include <mutex>

#include "recorder/recorder.h"

namespace gpudiag::preload {

class GuardOrder {
 public:
  // Before the driver is given the call. Returns whether all work so far has to finish first.
  bool must_wait_before(const recorder::DriverCall& call);

  // Once the driver has answered it.
  void after(const recorder::DriverCall& call, CUresult result);

  // Returns whether all work so far has to finish before a block that is freed now may be used again.
  bool must_wait_to_reuse();

  // No wait is allowed then.
  bool is_capturing();

 private:
  std::mutex lock_;
  std::pair<std::uint32_t, CUstream> last_stream_;  // With its context.
  bool has_changed_streams_ = false;                // Since the last wait, as is the next.
  bool has_reused_ = false;
  int captures_ = 0;
};

}  // namespace gpudiag::preload
