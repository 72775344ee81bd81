// Compiled to a cubin for the test of which kernels print.
#include <cassert>
#include <cstdio>

__device__ __noinline__ void say(int value) { printf("%d\n", value); }

extern "C" __global__ void prints(int value) { printf("%d\n", value); }
extern "C" __global__ void prints_through_a_call(int value) { say(value); }
extern "C" __global__ void only_asserts(int value) { assert(value > 0); }
