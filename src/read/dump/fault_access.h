// The memory access that a group of warps faulted on, thread by thread.
#pragma once

#include <span>

#include "read/dump/warp_state.h"

namespace gpudiag::dump {

// A grid's row, and what its cubin says of its arguments.
struct GridState {
  CudbgGridTableEntry row{};
  std::string_view argument_bytes;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> parameters;  // Offsets and sizes.
  Grid facts;
};

// Sets the stop's `instruction`, `recursive` and `warps`. `marked` are the warps that carry the exception
// at `address`, and `unmarked` others of the grid; each list has its lowest first.
void read_access(const CodePlace& place, std::uint64_t address, const GridState& grid,
                 std::span<const WarpState> marked, std::span<const WarpState> unmarked, Stop& stop);

}  // namespace gpudiag::dump
