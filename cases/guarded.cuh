// Device memory that ends at an unmapped page. A small overrun of a cudaMalloc block is usually silent,
// because the driver maps memory 2 MiB at a time; an overrun of this memory faults every time.
#pragma once

#include <cuda.h>

#include "support.cuh"

// Calls the driver through the runtime, so that the program needs no link to the driver's library.
#define DRIVER(function, ...)                                                                   \
  do {                                                                                          \
    void* entry = nullptr;                                                                      \
    CHECK(cudaGetDriverEntryPointByVersion(#function, &entry, 12000, cudaEnableDefault));       \
    CHECK(static_cast<cudaError_t>(reinterpret_cast<decltype(&function)>(entry)(__VA_ARGS__))); \
  } while (false)

template <typename T>
T* to_device_before_unmapped_page(const std::vector<T>& values) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  CHECK(cudaGetDevice(&properties.location.id));
  CHECK(cudaSetDevice(properties.location.id));  // Makes the context, which the driver's calls need.

  std::size_t page = 0;
  DRIVER(cuMemGetAllocationGranularity, &page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
  const std::size_t bytes = values.size() * sizeof(T);
  const std::size_t mapped = (bytes + page - 1) / page * page;

  CUdeviceptr base = 0;
  CUmemGenericAllocationHandle memory = 0;
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  DRIVER(cuMemAddressReserve, &base, mapped + page, 0, 0, 0);
  DRIVER(cuMemCreate, &memory, mapped, &properties, 0);
  DRIVER(cuMemMap, base, mapped, 0, memory, 0);
  DRIVER(cuMemSetAccess, base, mapped, &access, 1);

  T* device = reinterpret_cast<T*>(base + mapped - bytes);
  CHECK(cudaMemcpy(device, values.data(), bytes, cudaMemcpyHostToDevice));
  return device;
}
