// Reads the first byte of each row of an image that is a little larger than 2 GiB.
//
// The row's offset is kept in an int. It works on every smaller image; at 2^31 it turns negative, and the
// last row is looked for 2 GiB before the first.
#include "support.cuh"

constexpr int kRows = 2049;
constexpr int kRowBytes = 1 << 20;
constexpr int kThreads = 256;
constexpr int kBlocks = (kRows + kThreads - 1) / kThreads;

template <typename Offset>
__global__ void first_column(const unsigned char* image, std::size_t row_bytes, int* column) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  const Offset offset = row * row_bytes;
  if (row < kRows) column[row] = image[offset];
}

__global__ void number_rows(unsigned char* image, std::size_t row_bytes) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row < kRows) image[row * row_bytes] = row % 251;
}

int main(int argc, char** argv) {
  // THE BUG: a 32-bit offset into more than 2 GiB.
  const auto read_column = choose_variant(argc, argv) == "fixed" ? first_column<long> : first_column<int>;

  std::vector<int> expected(kRows), result(kRows);
  for (int row = 0; row < kRows; ++row) expected[row] = row % 251;
  int* column = to_device(result);
  int* steps = to_device<int>({0});
  unsigned char* image = nullptr;
  CHECK(cudaMalloc(&image, std::size_t{kRows} * kRowBytes));

  number_rows<<<kBlocks, kThreads>>>(image, kRowBytes);
  count_step<<<1, 1>>>(steps);
  read_column<<<kBlocks, kThreads>>>(image, kRowBytes, column);
  count_step<<<1, 1>>>(steps);
  CHECK(cudaMemcpy(result.data(), column, kRows * sizeof(int), cudaMemcpyDeviceToHost));

  return compare("column", column, expected, result, {kRows});
}
