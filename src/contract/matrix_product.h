// The operands of a call of cuBLAS's that multiplies matrices, as a recording holds them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace gpudiag::format {

// As it is stored: by columns, and before any transposing. Distances are in elements.
struct Matrix {
  std::uint64_t address;
  std::uint64_t room_bytes;  // From there to the end of its guarded block. 0 where it has none.
  std::int64_t stride;       // From one matrix of a batch to the next.
  std::int32_t count;        // Of the batch.
  std::int32_t rows;
  std::int32_t columns;
  std::int32_t leading;         // From one column to the next.
  std::uint32_t element_bytes;  // 0 is unknown.
  std::uint32_t unused;
};

// A, B and C, in C = A B.
using Matrices = std::array<Matrix, 3>;

// From its address to the end of its last element. 0 where cuBLAS would refuse it or touch none of it. It is
// floating, since the product of three sizes can pass 64 bits.
template <typename AnyMatrix>
double spanned_bytes(const AnyMatrix& matrix) {
  if (matrix.rows <= 0 || matrix.columns <= 0 || matrix.count <= 0 || matrix.leading < matrix.rows) return 0;
  const double elements = (matrix.count - 1.0) * std::max(static_cast<double>(matrix.stride), 0.0) +
                          (matrix.columns - 1.0) * matrix.leading + matrix.rows;
  return elements * matrix.element_bytes;
}

}  // namespace gpudiag::format
