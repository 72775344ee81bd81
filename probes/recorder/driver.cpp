#include "recorder/driver.h"

#include <dlfcn.h>

#include "driver_symbol.h"

namespace gpudiag::recorder {
namespace {

template <typename Function>
Function find(void* library, const char* name) {
  void* symbol = library != nullptr ? dlsym(library, name) : nullptr;
  if (symbol != nullptr) return reinterpret_cast<Function>(symbol);
  return [](auto... /*arguments*/) { return CUDA_ERROR_NOT_SUPPORTED; };
}

}  // namespace

#define FIND(function) find<decltype(&(function))>(library, GPUDIAG_SYMBOL_NAME(function))

Driver loaded_driver() {
  void* library = dlopen(kDriverLibrary, RTLD_NOW | RTLD_NOLOAD);
  return {.stream_id = FIND(cuStreamGetId),
          .is_capturing = FIND(cuStreamIsCapturing),
          .write_value = FIND(cuStreamWriteValue32),
          .register_host = FIND(cuMemHostRegister),
          .device_pointer = FIND(cuMemHostGetDevicePointer),
          .exchange_capture_mode = FIND(cuThreadExchangeStreamCaptureMode),
          .function_parameter = FIND(cuFuncGetParamInfo),
          .kernel_parameter = FIND(cuKernelGetParamInfo),
          .get_limit = FIND(cuCtxGetLimit)};
}

}  // namespace gpudiag::recorder
