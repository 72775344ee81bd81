#include "preload/context_ending.h"

#include <algorithm>
#include <array>
#include <climits>

#include "contract/live_folder.h"
#include "contract/recording_format.h"
#include "preload/own_calls.h"

namespace gpudiag::preload {
namespace {

// It is compiled only now, so a healthy program never loads it. The second store waits for the load, so the
// thread cannot leave before its fault has struck.
constexpr const char* kFaultingKernel = R"(.version 6.0
.target sm_70
.address_size 64
.visible .entry gpudiag_end_context(.param .u64 where) {
  .reg .b64 address;
  .reg .b32 value;
  ld.param.u64 address, [where];
  ld.volatile.global.u32 value, [address];
  st.volatile.global.u32 [address], value;
  ret;
})";

bool end_context(CUcontext context) {
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  CUstream stream = nullptr;
  std::uint64_t address = live::kOwnFaultAddress;
  std::array<void*, 1> arguments = {&address};
  constexpr int kHighestPriority = INT_MIN;  // The driver takes the highest that it has.
  CUresult result = DRIVER(cuCtxSetCurrent)(context);
  if (result == CUDA_SUCCESS) result = DRIVER(cuModuleLoadData)(&module, kFaultingKernel);
  if (result == CUDA_SUCCESS) result = DRIVER(cuModuleGetFunction)(&kernel, module, "gpudiag_end_context");
  if (result == CUDA_SUCCESS)
    result = DRIVER(cuStreamCreateWithPriority)(&stream, CU_STREAM_NON_BLOCKING, kHighestPriority);
  if (result == CUDA_SUCCESS)
    result = DRIVER(cuLaunchKernel)(kernel, 1, 1, 1, 1, 1, 1, 0, stream, arguments.data(), nullptr);
  if (result == CUDA_SUCCESS) result = DRIVER(cuStreamSynchronize)(stream);
  return format::is_sticky(result) || result == CUDA_ERROR_CONTEXT_IS_DESTROYED ||
         result == CUDA_ERROR_DEINITIALIZED;
}

}  // namespace

bool end_contexts(std::vector<CUcontext> others) {
  const OwnCalls own;
  bool ended = true;
  int devices = 0;
  DRIVER(cuDeviceGetCount)(&devices);
  for (CUdevice device = 0; device < devices; ++device) {
    unsigned flags = 0;
    int active = 0;
    if (DRIVER(cuDevicePrimaryCtxGetState)(device, &flags, &active) != CUDA_SUCCESS || active == 0) continue;
    CUcontext primary = nullptr;
    const CUresult result = DRIVER(cuDevicePrimaryCtxRetain)(&primary, device);
    if (result == CUDA_SUCCESS) {
      ended = end_context(primary) && ended;
      DRIVER(cuDevicePrimaryCtxRelease)(device);
    } else {
      ended = ended && format::is_sticky(result);
    }
  }
  return std::ranges::all_of(others, end_context) && ended;
}

}  // namespace gpudiag::preload
