// The driver calls that launch something. They are decoded in this header, so that a hook which knows its
// call is left with a few moves.
#pragma once

#include <cupti.h>

#include "recorder/driver_calls.h"

namespace gpudiag::recorder {

constexpr bool is_launch(std::uint32_t callback_id) {
  switch (callback_id) {
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz:
    case CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch:
    case CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz:
      return true;
    default:
      return false;
  }
}

// For parameter blocks and for CUlaunchConfig, which spell these members alike.
template <typename Shape>
LaunchRequest launch_of(const Shape& shape, CUfunction function, void** arguments, void** extra,
                        bool per_thread) {
  return {.function = function,
          .stream = named_stream(shape.hStream, per_thread),
          .grid = {shape.gridDimX, shape.gridDimY, shape.gridDimZ},
          .block = {shape.blockDimX, shape.blockDimY, shape.blockDimZ},
          .shared_bytes = shape.sharedMemBytes,
          .arguments = arguments,
          .extra = extra};
}

inline Request decode_launch(std::uint32_t id, const void* parameters) {
  switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz: {
      const auto& p = as<cuLaunchKernel_params>(parameters);
      return launch_of(p, p.f, p.kernelParams, p.extra, id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz);
    }
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz: {
      const auto& p = as<cuLaunchCooperativeKernel_params>(parameters);
      return launch_of(p, p.f, p.kernelParams, nullptr,
                       id == CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz);
    }
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz: {
      const auto& p = as<cuLaunchKernelEx_params>(parameters);
      if (p.config == nullptr) return {};
      return launch_of(*p.config, p.f, p.kernelParams, p.extra,
                       id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz);
    }
    case CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch:
    case CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz: {
      const bool per_thread = id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz;
      return LaunchRequest{.stream = named_stream(as<cuGraphLaunch_params>(parameters).hStream, per_thread),
                           .graph = true};
    }
    default:
      return {};
  }
}

}  // namespace gpudiag::recorder
