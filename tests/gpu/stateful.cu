// stateful SCENARIO: launches that fail only if all of their state is as the program left it. A capture that
// has lost any of it does not fail again.
#include <string>

#include "../../cases/support.cuh"

constexpr long kFar = 1L << 36;
constexpr int kSharedFloats = 16384;  // More than a kernel may have without asking.

__constant__ int factors[4];
__device__ int launches;

struct Indirect {
  int flag;
  const int* const* rows;
};

__global__ void from_all_its_state(float* values, Indirect indirect) {
  extern __shared__ float tile[];
  tile[kSharedFloats - 1 - threadIdx.x] = indirect.rows[1][threadIdx.x] * factors[2];
  __syncthreads();
  values[threadIdx.x] += values[tile[kSharedFloats - 1] == 42 ? kFar : 0];
}

__global__ void in_a_pair(float* values) {
  unsigned blocks = 0;
#if __CUDA_ARCH__ >= 900
  asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(blocks));
#endif
  values[threadIdx.x] += values[blocks == 2 ? kFar : 0];
}

// It works in place, and fails the third time.
__global__ void count_down(float* values) {
  const bool is_due = --values[0] == -3 && launches == 2;
  ++launches;
  values[1] += values[is_due ? kFar : 0];
}

__global__ void sum_without_waiting(float* values) {
  __shared__ float partial[64];
  partial[threadIdx.x] = values[threadIdx.x];  // races
  values[threadIdx.x] += partial[63 - threadIdx.x];
}

void launch_with_state(float* values, cudaStream_t stream) {
  const int host_factors[] = {0, 0, 6, 0};
  CHECK(cudaMemcpyToSymbol(factors, host_factors, sizeof host_factors));
  const Indirect indirect{1, to_device<const int*>({nullptr, to_device(std::vector<int>(32, 7))})};
  CHECK(cudaFuncSetAttribute(from_all_its_state, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             kSharedFloats * 4));
  if (stream != nullptr) CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  from_all_its_state<<<1, 32, kSharedFloats * 4, stream>>>(values, indirect);
}

void launch_from_a_graph(float* values) {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaStreamCreate(&stream));
  launch_with_state(values, stream);
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&executable, graph));
  CHECK(cudaGraphLaunch(executable, stream));
}

void launch_as_a_cluster(float* values) {
  cudaLaunchAttribute pair{};
  pair.id = cudaLaunchAttributeClusterDimension;
  pair.val.clusterDim = {2, 1, 1};
  const cudaLaunchConfig_t shape{dim3(4), dim3(32), 0, nullptr, &pair, 1};
  CHECK(cudaLaunchKernelEx(&shape, in_a_pair, values));
}

int main(int argc, char** argv) {
  const std::string_view scenario =
      choose_variant(argc, argv, {"state", "graph", "cluster", "in-place", "race"});
  float* values = to_device(std::vector<float>(64));
  if (scenario == "state") launch_with_state(values, nullptr);
  if (scenario == "graph") launch_from_a_graph(values);
  if (scenario == "cluster") launch_as_a_cluster(values);
  for (int i = 0; scenario == "in-place" && i < 3; ++i) count_down<<<1, 1>>>(values);
  if (scenario == "race") sum_without_waiting<<<1, 64>>>(values);
  CHECK(cudaDeviceSynchronize());
}
