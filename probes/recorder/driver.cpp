#include "recorder/driver.h"

namespace gpudiag::recorder {

#define FIND(function) GPUDIAG_DRIVER_FUNCTION(lookup, function)

Driver loaded_driver(Lookup lookup) {
  return {.stream_id = FIND(cuStreamGetId),
          .is_capturing = FIND(cuStreamIsCapturing),
          .write_value = FIND(cuStreamWriteValue32),
          .register_host = FIND(cuMemHostRegister),
          .device_pointer = FIND(cuMemHostGetDevicePointer),
          .exchange_capture_mode = FIND(cuThreadExchangeStreamCaptureMode),
          .function_parameter = FIND(cuFuncGetParamInfo),
          .kernel_parameter = FIND(cuKernelGetParamInfo),
          .get_limit = FIND(cuCtxGetLimit),
          .function_name = FIND(cuFuncGetName),
          .kernel_name = FIND(cuKernelGetName),
          .context_id = FIND(cuCtxGetId),
          .current_device = FIND(cuCtxGetDevice),
          .device_uuid = FIND(cuDeviceGetUuid),
          .address_range = FIND(cuMemGetAddressRange),
          .memory_info = FIND(cuMemGetInfo),
          .lacks_kernel_names = lookup("cuFuncGetName") == nullptr,
          .lacks_parameter_layouts = lookup("cuFuncGetParamInfo") == nullptr};
}

}  // namespace gpudiag::recorder
