// A launch is often the last thing that its function does, so the compiler jumps to it, and the function
// leaves no frame. Its line can still be found, by following the jumps in the machine code.
#pragma once

#include <elfutils/libdwfl.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace gpudiag {

// The addresses of the jumps by which the call that returns to `outer` reached the function that holds
// `inner`, the innermost first. Nothing when the way cannot be told.
std::optional<std::vector<std::uint64_t>> tail_jumps(Dwfl_Module* module, std::uint64_t inner,
                                                     std::uint64_t outer);

}  // namespace gpudiag
