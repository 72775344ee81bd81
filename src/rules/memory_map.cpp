#include "rules/memory_map.h"

#include <fmt/format.h>

#include "base/enum_names.h"
#include "base/words.h"

namespace gpudiag {

const Allocation* live_allocation(const Recording& recording, std::uint64_t address, std::uint64_t launch) {
  for (const Allocation& allocation : recording.allocations) {
    const bool live =
        allocation.launches_before < launch && allocation.launches_before_free.value_or(launch) >= launch;
    if (live && address - allocation.address.value < allocation.bytes) return &allocation;
  }
  return nullptr;
}

std::string allocation_text(const Allocation& allocation) {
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
