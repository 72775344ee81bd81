// Each step of a solver allocates a workspace, and nothing frees it.
//
// The allocation that is refused at last is no larger than the first. So that the case takes less than 1 GiB
// of any GPU, it allocates from a pool of that size, where a real program would fill the whole card.
#include "support.cuh"

constexpr int kCount = 1024;
constexpr int kThreads = 256;
constexpr int kSteps = 64;
constexpr std::size_t kWorkspaceBytes = std::size_t{16} << 20;
constexpr std::size_t kPoolBytes = std::size_t{512} << 20;

__global__ void relax(float* values, float* workspace) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  workspace[i] = values[i] + 1;
  values[i] = workspace[i];
}

int main(int argc, char** argv) {
  const bool fixed = choose_variant(argc, argv) == "fixed";

  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.maxSize = kPoolBytes;
  cudaMemPool_t pool = nullptr;
  CHECK(cudaMemPoolCreate(&pool, &properties));

  std::vector<float> result(kCount);
  float* values = to_device(result);
  for (int step = 0; step < kSteps; ++step) {
    float* workspace = nullptr;
    CHECK(cudaMallocFromPoolAsync(&workspace, kWorkspaceBytes, pool,
                                  nullptr));  // THE BUG: only the fix frees it.
    relax<<<kCount / kThreads, kThreads>>>(values, workspace);
    if (fixed) CHECK(cudaFreeAsync(workspace, nullptr));
  }
  CHECK(cudaMemcpy(result.data(), values, kCount * sizeof(float), cudaMemcpyDeviceToHost));

  return compare("values", values, std::vector<float>(kCount, kSteps), result, {kCount});
}
