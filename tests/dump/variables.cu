// Variables of each kind, for device_variables_test.cpp.
#include <cstdio>
#include <cuda/std/utility>

__device__ int launches;
__device__ int five = 5;
__device__ float table[1000] = {1, 2};
__constant__ int factors[4];

__global__ void use(int* value) {
  printf("%d", *value);
  *value = ++launches + five++ + factors[*value] + table[*value];
}
