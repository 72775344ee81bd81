// mistakes MISTAKE: errors as people make them in CUDA C++, each marked with its name. mistakes_test.cpp
// builds this with the node's own nvcc, since it needs Thrust and cuBLAS.
#include <cublas_v2.h>
#include <thrust/device_vector.h>
#include <thrust/transform.h>

#include <cstddef>
#include <string>
#include <vector>

namespace signal_processing {

template <typename Sample, int kFactor>
__global__ void decimate(Sample* out, const Sample* in, long skip) {
  out[threadIdx.x] = in[kFactor * skip] / 2;
}

}  // namespace signal_processing

struct Volume {
  int slice_voxels;
  short* voxels;
};

__global__ void sample_slices(Volume volume, int* brightest) {
  const int first = static_cast<int>(blockIdx.x) * 1100 * volume.slice_voxels;
  atomicMax(brightest, volume.voxels[first]);
}

__device__ __noinline__ int descend(const int* keys, int depth) {
  volatile int trail[24];
  trail[depth % 24] = keys[depth % 16];
  return depth == 0 ? 0 : descend(keys, depth - 1) + trail[(depth + 5) % 24];
}

__global__ void search(int* found, const int* keys) { *found = descend(keys, 40000); }

__global__ void histogram(int* bins, const int* samples, int* fullest) {
  atomicMax(fullest, atomicAdd(&bins[samples[threadIdx.x]], 1));
}

__global__ void hand_over(int* out) {
  __shared__ volatile int is_filled;
  if (threadIdx.x == 0) is_filled = 0;
  __syncthreads();
  const long long start = clock64();
  if (threadIdx.x >= 64) {
    while (is_filled == 0 && clock64() - start < 12'000'000'000LL) continue;
  }
  __syncthreads();  // barrier
  is_filled = 1;
  out[threadIdx.x] = 1;
}

struct Halve {
  __device__ float operator()(float value) const { return value / 2; }
};

template <typename T>
T* zeros(std::size_t count) {
  T* block = nullptr;
  cudaMalloc(&block, count * sizeof(T));
  cudaMemset(block, 0, count * sizeof(T));
  return block;
}

void count_a_wild_sample() {
  std::vector<int> samples(256, 3);
  samples[41] = 1'700'000'000;
  int* on_the_gpu = zeros<int>(samples.size());
  cudaMemcpy(on_the_gpu, samples.data(), samples.size() * sizeof(int), cudaMemcpyHostToDevice);
  int* bins = zeros<int>(512);
  histogram<<<1, 64>>>(bins, on_the_gpu, zeros<int>(1));
}

void transform_into_too_little() {
  const thrust::device_vector<float> all(1 << 25);
  thrust::device_vector<float> few(1 << 20);
  thrust::transform(all.begin(), all.end(), few.begin(), Halve());  // thrust
}

constexpr int kRows = 32768;
constexpr int kColumns = 4096;
constexpr int kInner = 64;

void multiply(int lda, int ldb) {
  const float* a = zeros<float>(kRows * kInner);
  float* c = zeros<float>(kRows * kColumns);
  const float* b = zeros<float>(kInner * kColumns);
  const float one = 1;
  const cublasOperation_t plain = CUBLAS_OP_N;
  cublasHandle_t blas = nullptr;
  cublasCreate(&blas);
  cublasSgemm(blas, plain, plain, kRows, kColumns, kInner, &one, a, lda, b, ldb, &one, c, kRows);  // gemm
}

int main(int argc, char** argv) {
  const std::string mistake = argc == 2 ? argv[1] : "";
  int* small = zeros<int>(1024);
  if (mistake == "template") signal_processing::decimate<int, 4><<<1, 32>>>(small, small, 1L << 32);  // here
  if (mistake == "offset") sample_slices<<<3, 1>>>({1 << 20, zeros<short>(2201UL << 20U)}, small);
  if (mistake == "recursion") search<<<1, 1>>>(small, small);
  if (mistake == "atomic") count_a_wild_sample();
  if (mistake == "barrier") hand_over<<<1, 96>>>(small);
  if (mistake == "thrust") transform_into_too_little();
  if (mistake == "long-ldb") multiply(kRows, kRows);
  if (mistake == "short-lda") multiply(kInner, kInner);
  return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1;
}
