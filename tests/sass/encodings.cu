// Compiled for every GPU generation, so that the decoder can be checked against nvdisasm. Never run.
#include <cuda_fp16.h>
#include <cuda_pipeline.h>

#include <cassert>
#include <cstdio>

__constant__ int weights[64];

template <typename T>
__global__ void move(T* to, const T* from, T** table, long far, int step, unsigned count) {
  __shared__ T tile[128];
  T scratch[24];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= step) return;
  tile[threadIdx.x] = from[i - 3];
  for (unsigned k = 0; k < count; ++k) scratch[k % 24] = from[far * k + threadIdx.y * gridDim.x];
  __syncthreads();
  T* generic = (i & 1) != 0 ? table[blockIdx.y] : tile;
  generic[i + 5] = generic[count];
  to[i * step + 1000] = scratch[step];
  to[blockIdx.z + count] = tile[step * threadIdx.z + 2];
  to[far] = from[threadIdx.x];
}

template __global__ void move(char*, const char*, char**, long, int, unsigned);
template __global__ void move(short*, const short*, short**, long, int, unsigned);
template __global__ void move(float*, const float*, float**, long, int, unsigned);
template __global__ void move(double*, const double*, double**, long, int, unsigned);
template __global__ void move(float4*, const float4*, float4**, long, int, unsigned);

template <typename T>
__global__ void atomics(T* p, T** table, T value, int i) {
  __shared__ T tile[64];
  T* generic = (threadIdx.x & 1) != 0 ? table[1] : tile;
  atomicAdd(p + threadIdx.x + 2, value);
  p[0] = atomicAdd(p + i * threadIdx.x - 4, value) + atomicAdd(&tile[i + threadIdx.x], value);
  p[1] = atomicAdd(generic + threadIdx.x, value);
  if constexpr (T(1) / 2 == 0) {
    p[2] = atomicCAS(p + threadIdx.y, value, T(i)) + atomicCAS(&tile[i], value, 1) +
           atomicCAS(generic, value, 2);
    p[3] = atomicMax(p + threadIdx.z, value) + atomicExch(&tile[threadIdx.x], value);
  }
}

template __global__ void atomics(int*, int**, int, int);
template __global__ void atomics(unsigned long long*, unsigned long long**, unsigned long long, int);
template __global__ void atomics(float*, float**, float, int);
template __global__ void atomics(double*, double**, double, int);

__global__ void copy_async(float4* p, int i) {
  __shared__ float4 tile[64];
  __pipeline_memcpy_async(&tile[threadIdx.x + 1], p + i * threadIdx.x + 3, 16);
  __pipeline_memcpy_async(&tile[i], &p[threadIdx.x].y, 4);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  p[threadIdx.x] = tile[63 - threadIdx.x];
}

__device__ __noinline__ int descend(int* p, int n) {
  return n < 2 ? p[n] : descend(p, n - 1) * descend(p, n / 3);
}

__global__ void arithmetic(float* f, double* d, long* l, int* n, __half2* h, int stride,
                           int (*function)(int)) {
  const int i = threadIdx.x;
  f[i] = sqrtf(f[i + 1]) / f[2] + fminf(__expf(f[3]), floorf(f[4])) + (f[5] > 1 ? float(l[i]) : float(d[i]));
  d[i] = d[i + 1] / d[2] * f[i] + (d[3] < d[4] ? n[i] : l[i]);
  l[i] = l[i + 1] * l[2] / stride + (l[3] >> n[1]) + long(d[9]) + clock64() + min(l[4], l[5]);
  n[i] =
      __popc(n[i + 1]) + __clz(n[2]) % abs(n[3]) + __byte_perm(n[4], n[5], 0x1234) + __brev(n[6]) + int(f[9]);
  n[i + 64] =
      __shfl_xor_sync(~0U, n[i], 1) + __ballot_sync(~0U, n[i] > stride) + weights[i] + max(n[7], stride);
  h[i] = __hfma2(h[i + 1], h[2], __floats2half2_rn(f[7], f[8])) + h[3] * h[4];
  __threadfence();
  switch (n[i]) {
    case 1:
      printf("%d\n", descend(n, stride));
      break;
    case 2:
      assert(stride > 0);
      break;
    case 3:
      __trap();
    default:
      n[0] = function(i);
  }
}

// All the threads of a warp have these addresses alike, so they are worked out in uniform registers.
__global__ void alike(const long* table, int* totals, long stride, int rows) {
  const long row =
      table[blockIdx.x] + table[stride * 2] + table[blockIdx.y * rows + 3] + table[blockIdx.z * stride];
  atomicMax(totals, atomicAdd(totals + row, 1));
  atomicAdd(totals + 1, 1);
}
