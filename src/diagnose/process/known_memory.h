// What is known of the memory that a dumped kernel was given.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gpudiag/dump.h"
#include "gpudiag/evidence.h"
#include "gpudiag/finding.h"

namespace gpudiag {

// A recorded allocation, as it stood at the launch.
struct KnownAllocation {
  AddressRange range;
  std::string text;  // "a 160,000-byte allocation"
  MemoryBlock facts;
  bool other_gpu = false;
};

struct PointerArgument {
  std::size_t index = 0;
  std::uint64_t value = 0;
  bool typed = false;  // Otherwise it only looks like a pointer, or is 0.
  std::optional<KnownAllocation> block;
  std::size_t offset = 0;  // In the argument.
  bool in_struct = false;
  std::optional<std::uint32_t> element_bytes;  // Where its type says.

  [[nodiscard]] bool leads_to(const MemoryInstruction& instruction) const;
};

// "argument 2", or "the pointer in argument 2".
std::string argument(const PointerArgument& pointer);

struct KnownMemory {
  std::vector<PointerArgument> pointers;  // Those inside a struct too.
  std::vector<std::pair<std::size_t, std::uint64_t>>
      sizes;  // The index and the value of each positive integer.
  std::vector<AddressRange> mapped;
  std::vector<KnownAllocation>
      blocks;  // Tensors, the live allocations, then the freed ones, the last freed first.
  std::vector<AddressRange> host;      // What the host could read. Pinned and managed blocks are among it.
  std::string failed_allocation;       // The last before the launch: "1,024 bytes at main.cu:12".
  bool is_private = false;             // What it holds may be reasoned with, and not quoted.
  std::optional<IndexSurvey> indices;  // As they were read after the fault.

  // The first of `blocks` that holds `address`, or null.
  [[nodiscard]] const KnownAllocation* block_at(std::uint64_t address) const;
  [[nodiscard]] bool is_host_only(std::uint64_t address) const;
};

// The recording only tells which of the arguments without a type are pointers.
KnownMemory memory_in_dump(const Dump& dump, const Grid& grid, const std::optional<Recording>& recording);

// Adds the allocations as they stood at `launch`, or at the end of the recording if that is null.
void add_recorded_memory(KnownMemory& memory, const ProcessEvidence& evidence, const Recording& recording,
                         const Launch* launch);

// "1,024 bytes at main.cu:12", for the last allocation to fail before launch number `launch`. Or empty.
std::string failed_allocation(const ProcessEvidence& evidence, const Recording& recording,
                              std::uint64_t launch);

}  // namespace gpudiag
