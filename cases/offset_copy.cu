// B(:,:,2:1500) = A(:,:,2:1500), with A(i,j,k) = i*j/k.
//
// Only the planes that the loop uses are on the device, so the device's A begins at plane 2. The kernel
// indexes it as if it began at plane 1, and every plane of B receives the next plane of A. Nothing faults.
#include "support.cuh"

constexpr int kSide = 90;
constexpr int kPlanes = 1500;
constexpr int kPlane = kSide * kSide;
constexpr int kThreads = 256;

// `a` begins at plane `first_plane`, and `b` at plane 1.
__global__ void copy_planes(const float* a, float* b, int first_plane) {
  const int ij = blockIdx.x * blockDim.x + threadIdx.x;
  const int k = blockIdx.y + 2;
  if (ij < kPlane) b[(k - 1) * kPlane + ij] = a[(k - first_plane) * kPlane + ij];
}

__global__ void clear_plane(float* plane) {
  const int ij = blockIdx.x * blockDim.x + threadIdx.x;
  if (ij < kPlane) plane[ij] = 0;
}

int main(int argc, char** argv) {
  // THE BUG: the kernel is told that A begins at plane 1.
  const int first_plane = choose_variant(argc, argv) == "fixed" ? 2 : 1;

  std::vector<float> expected(kPlanes * kPlane);  // Plane 1 stays 0; the others are A's.
  for (int k = 2; k <= kPlanes; ++k) {
    for (int j = 1; j <= kSide; ++j) {
      for (int i = 1; i <= kSide; ++i) {
        expected[(k - 1) * kPlane + (j - 1) * kSide + (i - 1)] = static_cast<float>(i * j) / k;
      }
    }
  }

  // A spare plane follows A's 1499, as another array would in a real program, so the over-read is silent.
  constexpr std::size_t kPlaneBytes = kPlane * sizeof(float);
  float* a = nullptr;
  float* b = nullptr;
  CHECK(cudaMalloc(&a, kPlanes * kPlaneBytes));
  CHECK(cudaMalloc(&b, kPlanes * kPlaneBytes));
  CHECK(cudaMemcpy(a, &expected[kPlane], (kPlanes - 1) * kPlaneBytes, cudaMemcpyHostToDevice));
  int* steps = to_device<int>({0});

  constexpr int kBlocks = (kPlane + kThreads - 1) / kThreads;
  std::vector<float> result(expected.size());
  clear_plane<<<kBlocks, kThreads>>>(a + (kPlanes - 1) * kPlane);
  clear_plane<<<kBlocks, kThreads>>>(b);
  copy_planes<<<dim3(kBlocks, kPlanes - 1), kThreads>>>(a, b, first_plane);
  clear_plane<<<kBlocks, kThreads>>>(a);
  count_step<<<1, 1>>>(steps);
  CHECK(cudaMemcpy(result.data(), b, kPlanes * kPlaneBytes, cudaMemcpyDeviceToHost));

  std::printf("B(1,1,2) = %.8g, B(1,1,1500) = %.7e\n", result[kPlane], result[(kPlanes - 1) * kPlane]);
  return compare("B", b, expected, result, {kSide, kSide, kPlanes});
}
