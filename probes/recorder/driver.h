// The few driver functions that the recorder itself calls. Tests fill the table with a double.
#pragma once

#include <cuda.h>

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
};

// From the driver that the program has loaded. A function that it lacks answers "not supported".
Driver loaded_driver();

}  // namespace gpudiag::recorder
