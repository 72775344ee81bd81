// Driver calls that are this library's own business, and not the program's.
#pragma once

#include <bit>

#include "preload/loader.h"
#include "preload/tap.h"

// The driver's own function, past every hook.
#define DRIVER(function) GPUDIAG_DRIVER_FUNCTION(driver_symbol, function)

namespace gpudiag::preload {

// While one exists, CUPTI's tap does not record this thread's calls, and a graph that is being captured does
// not forbid them.
class OwnCalls {
 public:
  OwnCalls() {
    if (listener_ != nullptr) listener_->overlook_this_thread(true);
    exchange_(&mode_);
  }
  OwnCalls(const OwnCalls&) = delete;
  OwnCalls& operator=(const OwnCalls&) = delete;
  ~OwnCalls() {
    exchange_(&mode_);
    if (listener_ != nullptr) listener_->overlook_this_thread(false);
  }

 private:
  recorder::Listener* listener_ = recording_listener();
  decltype(&cuThreadExchangeStreamCaptureMode) exchange_ = DRIVER(cuThreadExchangeStreamCaptureMode);
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

// That of the current context.
inline std::array<std::uint8_t, 16> current_gpu() {
  CUdevice device = 0;
  CUuuid uuid{};
  if (DRIVER(cuCtxGetDevice)(&device) == CUDA_SUCCESS) DRIVER(cuDeviceGetUuid)(&uuid, device);
  return std::bit_cast<std::array<std::uint8_t, 16>>(uuid);
}

}  // namespace gpudiag::preload
