// Every thread of a 72 x 48 x 3 loop nest prints its indices, and most of the lines never arrive.
//
// Device printf writes into a FIFO that the host empties only at certain calls. When a kernel prints more
// than the FIFO holds, lines are lost and no error is raised.
#include <string>

#include "support.cuh"

constexpr int kNi = 72;
constexpr int kNj = 48;
constexpr int kNk = 3;
constexpr std::size_t kFifoBytesPerLine = 256;  // Measured; CUDA does not document it.

__global__ void print_indices() { printf("%d %d %d\n", threadIdx.x + 1, blockIdx.x + 1, blockIdx.y + 1); }

int main(int argc, char** argv) {
  const bool fixed = choose_variant(argc, argv) == "fixed";

  std::vector<std::string> lines;
  for (int k = 1; k <= kNk; ++k) {
    for (int j = 1; j <= kNj; ++j) {
      for (int i = 1; i <= kNi; ++i) {
        lines.push_back(std::to_string(i) + " " + std::to_string(j) + " " + std::to_string(k));
      }
    }
  }

  // THE BUG: 1 MiB, the default of older drivers, is too small for this many lines.
  CHECK(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, fixed ? lines.size() * kFifoBytesPerLine : 1 << 20));
  int* steps = to_device<int>({0});

  count_step<<<dim3(kNj, kNk), kNi>>>(steps);
  print_indices<<<dim3(kNj, kNk), kNi>>>();
  count_step<<<dim3(kNj, kNk), kNi>>>(steps);
  CHECK(cudaDeviceSynchronize());

  // The program cannot see what it lost. Whoever reads its output can.
  if (!gpudiag::check_lines("i j k", lines)) std::perror("cannot write the result check");
}
