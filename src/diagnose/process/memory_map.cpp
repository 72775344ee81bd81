#include "diagnose/process/memory_map.h"

#include <fmt/format.h>

#include "base/enum_names.h"
#include "base/words.h"

namespace gpudiag {

const Allocation* live_allocation(const Recording& recording, std::uint64_t address, std::uint64_t launch) {
  for (const std::vector<Allocation>* blocks : {&recording.tensors, &recording.allocations}) {
    for (const Allocation& allocation : *blocks) {
      if (is_live(allocation, launch) && address - allocation.address.value < allocation.bytes)
        return &allocation;
    }
  }
  return nullptr;
}

const Allocation* freed_allocation(const Recording& recording, std::uint64_t address, std::uint64_t launch) {
  if (!recording.allocations_complete) return nullptr;
  const Allocation* last = nullptr;
  for (const Allocation& allocation : recording.allocations) {
    if (allocation.launches_before_free.value_or(launch) >= launch ||
        address - allocation.address.value >= allocation.bytes)
      continue;
    if (last == nullptr || last->launches_before_free <= allocation.launches_before_free) last = &allocation;
  }
  return last;
}

std::string allocation_text(const Allocation& allocation) {
  if (allocation.kind == Allocation::Kind::tensor) return words::sized(allocation.bytes, "tensor");
  if (!allocation.pool.empty())
    return words::sized(allocation.bytes, fmt::format("block of {}'s pool", allocation.pool));
  constexpr auto kKinds = name_list("allocation", "managed allocation", "stream-ordered allocation",
                                    "mapping", "block of pinned host memory");
  return words::sized(allocation.bytes, kKinds.at(static_cast<std::size_t>(allocation.kind)));
}

std::string position_text(const Allocation& allocation, std::uint64_t address) {
  const std::uint64_t into = address - allocation.address.value;
  const std::uint64_t left = allocation.bytes - into;
  if (into == 0) return "the start of " + allocation_text(allocation);
  return fmt::format("{} {} {}", words::counted(std::min(into, left), "byte"),
                     into <= left ? "into" : "before the end of", allocation_text(allocation));
}

}  // namespace gpudiag
