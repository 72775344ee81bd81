// Addresses, set against the allocations that a recording holds.
#pragma once

#include <cstdint>
#include <string>

#include "model/guilty_launch.h"

namespace gpudiag {

// The tensor, or else the allocation, that held `address` when launch number `launch` was made, or null.
const Allocation* live_allocation(const Recording& recording, std::uint64_t address, std::uint64_t launch);

// The last allocation to have held `address` and been freed before that launch, or null. Also null when the
// recording's table overflowed, since a live allocation that is not in it may have taken the place.
const Allocation* freed_allocation(const Recording& recording, std::uint64_t address, std::uint64_t launch);

// "a 160,000-byte allocation", "a 2 MiB block of PyTorch's pool"
std::string allocation_text(const Allocation& allocation);

// "the start of a 160,000-byte allocation", "2,544 bytes before the end of a 2 MiB mapping"
std::string position_text(const Allocation& allocation, std::uint64_t address);

}  // namespace gpudiag
