// The program's live allocations, and as many of the freed ones as there is room for.
#pragma once

#include <cstdint>
#include <deque>
#include <map>

#include "recorder/ring.h"

namespace gpudiag::recorder {

class AllocationTable {
 public:
  explicit AllocationTable(Ring& ring) : ring_(ring) {}

  // When live allocations alone fill the table, the recording is marked and this one is left out.
  void add(format::Allocation entry, const format::Frames& site);

  // Frees every allocation that begins in the range: one cuMemUnmap can undo many mappings.
  void free(std::uint64_t address, std::uint64_t bytes, const format::Frames& site);

  // Mappings and stream-ordered memory belong to the device, and outlive a context.
  void free_context(std::uint32_t context);

 private:
  using Live = std::map<std::uint64_t, std::uint32_t>;  // From address to slot.

  Live::iterator retire(Live::iterator live, std::uint32_t site);
  format::Allocation& slot(std::uint32_t index);

  Ring& ring_;
  Live live_;
  std::deque<std::uint32_t> freed_;  // Slots, the longest freed first.
};

}  // namespace gpudiag::recorder
