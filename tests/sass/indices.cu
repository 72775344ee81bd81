// Kernels whose last store goes where a value from memory says. loaded_values_test.cpp compiles them.
#define KERNEL(name, Index) extern "C" __global__ void name(float* table, const Index* index, int width)

KERNEL(by_int, int) { table[index[threadIdx.x]] = 1; }
KERNEL(by_unsigned, unsigned) { table[index[threadIdx.x]] = 1; }
KERNEL(by_long, long) { table[index[threadIdx.x]] = 1; }
KERNEL(by_row, long) { table[index[threadIdx.x] * 1024 + threadIdx.x] = 1; }
KERNEL(by_row_that_wraps, int) { table[index[threadIdx.x] * width] = 1; }
KERNEL(by_hash, int) { table[index[threadIdx.x] ^ 0x55] = 1; }
KERNEL(by_pointer, long) { reinterpret_cast<float*>(index[threadIdx.x])[2] = 1; }
