#include "diagnose/process/known_memory.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/words.h"
#include "diagnose/process/arguments.h"
#include "diagnose/process/guilty_thread.h"
#include "diagnose/process/launch_facts.h"
#include "diagnose/process/memory_map.h"
#include "read/symbols/signature.h"

namespace gpudiag {
namespace {

// Sizes and strides stay below the usual addresses, and the bits of most floating-point numbers lie above
// them. What a program maps itself, as PyTorch's expandable segments, may lie lower.
bool is_an_address(std::uint64_t value, const std::optional<Recording>& recording) {
  if (value >= std::uint64_t{1} << 40U) return value < kAddressLimit;
  const auto holds_it = [&](const Allocation& block) { return value - block.address.value < block.bytes; };
  return recording && value >= kLowestAddress && std::ranges::any_of(recording->allocations, holds_it);
}

KnownAllocation block_of(const ProcessEvidence& evidence, const Allocation& allocation, bool freed) {
  return {{allocation.address.value, allocation.address.value + allocation.bytes - 1},
          allocation_text(allocation),
          {allocation.address, allocation.bytes, allocation.pool, source_of(evidence, allocation.site), freed,
           freed ? source_of(evidence, allocation.free_site) : Stack(),
           allocation.kind == Allocation::Kind::tensor}};
}

std::string gpu_of(const Recording& recording, std::uint32_t context) {
  const auto gpu = recording.gpus.find(context);
  return gpu != recording.gpus.end() ? gpu->second : "";
}

}  // namespace

bool PointerArgument::leads_to(const MemoryInstruction& instruction) const {
  return std::ranges::count(instruction.from_words, std::pair(index, offset)) != 0;
}

std::string argument(const PointerArgument& pointer) {
  return fmt::format("{}argument {}", pointer.in_struct ? "the pointer in " : "", pointer.index + 1);
}

const KnownAllocation* KnownMemory::block_at(std::uint64_t address) const {
  const auto found =
      std::ranges::find_if(blocks, [&](const KnownAllocation& block) { return block.range.holds(address); });
  return found != blocks.end() ? &*found : nullptr;
}

bool KnownMemory::is_host_only(std::uint64_t address) const {
  return block_at(address) == nullptr &&
         std::ranges::any_of(host, [&](const AddressRange& range) { return range.holds(address); });
}

KnownMemory memory_in_dump(const Dump& dump, const Grid& grid, const std::optional<Recording>& recording) {
  KnownMemory memory{.mapped = dump.mapped};
  const std::vector<Argument> arguments = typed_arguments(demangle(grid.kernel), grid.arguments, true);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const bool typed = !arguments[i].type.empty();
    if (const std::optional<std::uint64_t> size = as_size(arguments[i], grid.arguments[i]);
        size && !is_an_address(*size, recording))
      memory.sizes.emplace_back(i, *size);
    if (const std::optional<std::uint64_t> value = as_pointer(arguments[i], grid.arguments[i])) {
      if (typed || *value == 0 || is_an_address(*value, recording))
        memory.pointers.push_back(
            {.index = i, .value = *value, .typed = typed, .element_bytes = element_bytes(arguments[i].type)});
    } else if (!typed || arguments[i].value.starts_with('{')) {
      const std::vector<std::uint64_t> all = words_of(grid.arguments[i]);
      for (std::size_t word = 0; word < all.size(); ++word) {
        if (is_an_address(all[word], recording))
          memory.pointers.push_back(
              {.index = i, .value = all[word], .offset = word * sizeof all[0], .in_struct = true});
      }
    }
  }
  return memory;
}

void add_recorded_memory(KnownMemory& memory, const ProcessEvidence& evidence, const Recording& recording,
                         const Launch* launch) {
  const std::uint64_t number = launch != nullptr ? launch->number : recording.launch_count + 1;
  const std::string gpu = launch != nullptr ? gpu_of(recording, launch->context) : "";
  for (const Allocation& tensor : recording.tensors) {
    if (tensor.bytes != 0 && is_live(tensor, number))
      memory.blocks.push_back(block_of(evidence, tensor, false));
  }
  std::vector<const Allocation*> freed;
  for (const Allocation& allocation : recording.allocations) {
    if (allocation.bytes == 0 || allocation.launches_before >= number) continue;
    if (!is_live(allocation, number)) {
      freed.push_back(&allocation);
      continue;
    }
    KnownAllocation& block = memory.blocks.emplace_back(block_of(evidence, allocation, false));
    const std::string home = gpu_of(recording, allocation.context);
    block.other_gpu =
        allocation.kind == Allocation::Kind::device && !gpu.empty() && !home.empty() && home != gpu;
    // An unmapping does not wait for the kernels that are running.
    const bool pulled_away = allocation.kind == Allocation::Kind::mapped && allocation.launches_before_free;
    if (!block.other_gpu && !pulled_away) memory.mapped.push_back(block.range);
  }
  // If the table overflowed, a live allocation that is not in it may be anywhere.
  if (recording.allocations_complete) {
    std::ranges::sort(freed, std::greater(), &Allocation::launches_before_free);
    for (const Allocation* allocation : freed) memory.blocks.push_back(block_of(evidence, *allocation, true));
    memory.host = evidence.witnessed.host_memory;
  }
  for (PointerArgument& pointer : memory.pointers) {
    if (const KnownAllocation* block = memory.block_at(pointer.value)) pointer.block = *block;
  }
  memory.failed_allocation = failed_allocation(evidence, recording, number);
}

std::string failed_allocation(const ProcessEvidence& evidence, const Recording& recording,
                              std::uint64_t launch) {
  std::string last;
  for (const Refusal& refusal : recording.refusals) {
    const Call& call = refusal.call;
    if (!call.allocates || refusal.retried || call.launches_before >= launch) continue;
    const std::string place = own_place(source_of(evidence, call.site));
    last = words::counted(call.bytes.value_or(0), "byte") + (place.empty() ? "" : " at " + place);
  }
  return last;
}

}  // namespace gpudiag
