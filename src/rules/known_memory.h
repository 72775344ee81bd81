// What is known of the memory that a dumped kernel was given.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gpudiag/dump.h"
#include "gpudiag/evidence.h"

namespace gpudiag {

// An allocation, at the address that it has in the dump.
struct Block {
  AddressRange range;
  std::string text;  // "a 160,000-byte allocation"
  bool freed = false;
  std::string freed_at;  // A file and a line.
};

struct PointerArgument {
  std::size_t index = 0;
  std::uint64_t value = 0;
  bool typed = false;  // Otherwise it only looks like a pointer, or is 0.
  std::optional<Block> block;
};

struct KnownMemory {
  std::vector<PointerArgument> pointers;  // Those inside a struct too.
  std::vector<AddressRange> mapped;
  std::string failed_allocation;  // The last before the launch: "1,024 bytes at main.cu:12".
};

KnownMemory memory_in_dump(const Dump& dump, const Grid& grid);

// Adds the allocations that the arguments of `launch` pointed into. The recording may be of another run of
// the same program: each allocation is placed by the argument, since addresses differ between runs.
void add_recorded_memory(KnownMemory& memory, const ProcessEvidence& evidence, const Recording& recording,
                         const Launch& launch);

}  // namespace gpudiag
