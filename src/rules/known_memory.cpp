#include "rules/known_memory.h"

#include "base/words.h"
#include "rules/arguments.h"
#include "rules/launch_facts.h"
#include "rules/memory_map.h"
#include "symbols/signature.h"
#include "symbols/source_text.h"

namespace gpudiag {
namespace {

// Sizes and strides stay below this range, and the bits of most floating-point numbers lie above it.
bool looks_like_pointer(std::uint64_t value) {
  return value >= std::uint64_t{1} << 40U && value < std::uint64_t{1} << 57U;
}

std::string own_place(const ProcessEvidence& evidence, const ReturnAddresses& site) {
  const Stack stack = source_of(evidence, site);
  const SourceFrame* frame = own_frame(stack);
  return frame != nullptr ? words::place(*frame) : "";
}

// The last allocation to have held `address` and been freed before the launch.
const Allocation* freed_allocation(const Recording& recording, std::uint64_t address, std::uint64_t launch) {
  const Allocation* last = nullptr;
  for (const Allocation& allocation : recording.allocations) {
    if (allocation.launches_before_free.value_or(launch) >= launch ||
        address - allocation.address.value >= allocation.bytes)
      continue;
    if (last == nullptr || last->launches_before_free <= allocation.launches_before_free) last = &allocation;
  }
  return last;
}

}  // namespace

KnownMemory memory_in_dump(const Dump& dump, const Grid& grid) {
  KnownMemory memory{.mapped = dump.mapped};
  const std::vector<Argument> arguments = typed_arguments(demangle(grid.kernel), grid.arguments, true);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const bool typed = !arguments[i].type.empty();
    if (const std::optional<std::uint64_t> value = as_pointer(arguments[i], grid.arguments[i])) {
      if (typed || *value == 0 || looks_like_pointer(*value)) memory.pointers.push_back({i, *value, typed});
    } else if (!typed || arguments[i].value.starts_with('{')) {
      for (const std::uint64_t word : words_of(grid.arguments[i])) {
        if (looks_like_pointer(word)) memory.pointers.push_back({i, word});
      }
    }
  }
  return memory;
}

void add_recorded_memory(KnownMemory& memory, const ProcessEvidence& evidence, const Recording& recording,
                         const Launch& launch) {
  for (PointerArgument& pointer : memory.pointers) {
    if (pointer.index >= launch.arguments.size() ||
        launch.arguments[pointer.index].size() != sizeof pointer.value)
      continue;
    const std::uint64_t recorded = words_of(launch.arguments[pointer.index])[0];
    const Allocation* live = live_allocation(recording, recorded, launch.number);
    // If the table overflowed, a live allocation that is not in it may have taken the freed one's place.
    const Allocation* held = live != nullptr || !recording.allocations_complete
                                 ? live
                                 : freed_allocation(recording, recorded, launch.number);
    if (held == nullptr) continue;
    const std::uint64_t first = pointer.value - (recorded - held->address.value);
    pointer.block = {{first, first + held->bytes - 1},
                     allocation_text(*held),
                     live == nullptr,
                     own_place(evidence, held->free_site)};
    if (live != nullptr) memory.mapped.push_back(pointer.block->range);
  }
  for (const Call& call : recording.calls) {
    if (!call.allocates || !call.error || call.launches_before >= launch.number) continue;
    const std::string place = own_place(evidence, call.site);
    memory.failed_allocation =
        words::counted(call.bytes.value_or(0), "byte") + (place.empty() ? "" : " at " + place);
  }
}

}  // namespace gpudiag
