// The few driver functions that the recorder itself calls. Tests fill the table with a double.
#pragma once

#include <cuda.h>

#include "driver_symbol.h"

namespace gpudiag::recorder {

struct Driver {
  decltype(&cuStreamGetId) stream_id;
  decltype(&cuStreamIsCapturing) is_capturing;
  decltype(&cuStreamWriteValue32) write_value;
  decltype(&cuMemHostRegister) register_host;
  decltype(&cuMemHostGetDevicePointer) device_pointer;
  decltype(&cuThreadExchangeStreamCaptureMode) exchange_capture_mode;
  decltype(&cuFuncGetParamInfo) function_parameter;
  decltype(&cuKernelGetParamInfo) kernel_parameter;
  decltype(&cuCtxGetLimit) get_limit;
  decltype(&cuFuncGetName) function_name;
  decltype(&cuKernelGetName) kernel_name;
  decltype(&cuCtxGetId) context_id;
  decltype(&cuCtxGetDevice) current_device;
  decltype(&cuDeviceGetUuid) device_uuid;
  decltype(&cuMemGetAddressRange) address_range;
  decltype(&cuMemGetInfo) memory_info;
  bool lacks_kernel_names = false;       // Before 545.
  bool lacks_parameter_layouts = false;  // Before 550.
};

// Finds a function of the driver that the program has loaded, or gives null.
using Lookup = void* (*)(const char* name);

// A function that the driver lacks answers "not supported".
template <typename Function>
Function driver_function(Lookup lookup, const char* name) {
  if (void* symbol = lookup(name)) return reinterpret_cast<Function>(symbol);
  return [](auto... /*arguments*/) { return CUDA_ERROR_NOT_SUPPORTED; };
}

#define GPUDIAG_DRIVER_FUNCTION(lookup, function) \
  ::gpudiag::recorder::driver_function<decltype(&(function))>(lookup, GPUDIAG_SYMBOL_NAME(function))

Driver loaded_driver(Lookup lookup);

}  // namespace gpudiag::recorder
