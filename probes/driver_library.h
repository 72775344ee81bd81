// For a program of gpudiag's that uses the driver itself.
#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include "driver_symbol.h"

// Calls that function of the driver's.
#define CU(function, ...) \
  ::gpudiag::call_driver<decltype(&(function))>(GPUDIAG_SYMBOL_NAME(function), __VA_ARGS__)

namespace gpudiag {

template <typename Function, typename... Arguments>
CUresult call_driver(const char* name, Arguments... arguments) {
  void* library = dlopen(kDriverLibrary, RTLD_NOW);
  const auto function = reinterpret_cast<Function>(library != nullptr ? dlsym(library, name) : nullptr);
  return function != nullptr ? function(arguments...) : CUDA_ERROR_NOT_SUPPORTED;
}

// On the first GPU that is visible.
inline CUresult start_context() {
  CUcontext context = nullptr;
  CUresult result = CU(cuInit, 0U);
  if (result == CUDA_SUCCESS) result = CU(cuDevicePrimaryCtxRetain, &context, 0);
  return result == CUDA_SUCCESS ? CU(cuCtxSetCurrent, context) : result;
}

// Maps `memory` at an address that is reserved, for that GPU to read and write.
inline CUresult map_memory(CUdeviceptr address, std::size_t bytes, CUmemGenericAllocationHandle memory) {
  const CUmemAccessDesc access{{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  const CUresult result = CU(cuMemMap, address, bytes, 0U, memory, 0U);
  return result == CUDA_SUCCESS ? CU(cuMemSetAccess, address, bytes, &access, 1U) : result;
}

}  // namespace gpudiag
