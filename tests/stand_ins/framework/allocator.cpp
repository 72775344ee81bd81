// In the place of libc10_cuda.so, with its pool off.
#include <cuda.h>

extern "C" CUdeviceptr take(int bytes) {
  CUdeviceptr block = 0;
  cuMemAlloc(&block, static_cast<std::size_t>(bytes));
  return block;
}

extern "C" bool give_back(CUdeviceptr block) { return cuMemFree(block) == CUDA_SUCCESS; }
