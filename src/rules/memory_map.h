// Addresses, set against the allocations that a recording holds.
#pragma once

#include <cstdint>
#include <string>

#include "gpudiag/recording.h"

namespace gpudiag {

// The allocation that held `address` when launch number `launch` was made, or null.
const Allocation* live_allocation(const Recording& recording, std::uint64_t address, std::uint64_t launch);

// "a 160,000-byte allocation", "a 2 MiB mapping"
std::string allocation_text(const Allocation& allocation);

// "the start of a 160,000-byte allocation", "2,544 bytes before the end of a 2 MiB mapping"
std::string position_text(const Allocation& allocation, std::uint64_t address);

}  // namespace gpudiag
