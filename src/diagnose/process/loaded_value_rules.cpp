#include "diagnose/process/loaded_value_rules.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/words.h"
#include "diagnose/process/index_rules.h"

namespace gpudiag {
namespace {

// Where a value stood: "element 12 of argument 2". Empty when that is not known.
std::string find_origin(const LoadedValue& loaded, const KnownMemory& memory, BadValue& value) {
  if (!loaded.address) return {};
  const auto array = std::ranges::find(memory.pointers, loaded.array, &PointerArgument::value);
  if (array == memory.pointers.end()) return words::hex(*loaded.address);
  value.argument = array->index + 1;
  const std::uint64_t offset = *loaded.address - array->value;
  // The size of a struct is not known, so there is no counting those.
  const std::uint32_t size = array->element_bytes.value_or(array->typed ? 0 : loaded.size);
  if (size == 0 || offset % size != 0)
    return fmt::format("byte {} of {}", words::number(offset), argument(*array));
  value.element = offset / size;
  return fmt::format("element {} of {}", words::number(offset / size), argument(*array));
}

// The array of indices, if the index was read from past its end.
const PointerArgument* overrun_source(const LoadedValue& loaded, const KnownMemory& memory) {
  const auto array = std::ranges::find(memory.pointers, loaded.array, &PointerArgument::value);
  const bool is_overrun = loaded.address && array != memory.pointers.end() && array->block &&
                          *loaded.address > array->block->range.last;
  return is_overrun ? &*array : nullptr;
}

// The array in which the address would have lain for an index of 0, or of 1 as in Fortran.
const PointerArgument* indexed_array(const LoadedValue& loaded, const MemoryInstruction& instruction,
                                     const KnownMemory& memory) {
  if (loaded.scale <= 0) return nullptr;
  const auto found = std::ranges::find_if(memory.pointers, [&](const PointerArgument& pointer) {
    const AddressRange array{pointer.value,
                             pointer.block ? pointer.block->range.last : pointer.value + kNearBytes};
    return pointer.leads_to(instruction) && pointer.value >= kLowestAddress &&
           (array.holds(loaded.origin) ||
            array.holds(loaded.origin + static_cast<std::uint64_t>(loaded.scale)));
  });
  return found != memory.pointers.end() ? &*found : nullptr;
}

// Empty unless the array's own size is known, which that of a pool's block is not.
std::string find_bound(const LoadedValue& loaded, const PointerArgument& array,
                       const MemoryInstruction& instruction, BadValue& value) {
  if (!array.block || (!array.block->facts.tensor && !array.block->facts.pool.empty())) return {};
  const auto scale = static_cast<std::uint64_t>(loaded.scale);
  const std::uint64_t highest = (array.block->range.last - loaded.origin) / scale;
  if (loaded.origin < array.value)
    return fmt::format("only 1 to {} lie in {}", words::number(highest), argument(array));
  value.bound = highest + 1;
  if (loaded.origin - array.value >= scale)
    return fmt::format("for this thread, {} ends after index {}", argument(array), words::number(highest));
  const bool has_rows = scale != array.element_bytes.value_or(instruction.size.value_or(0));
  return fmt::format(
      "{} has room for {}", argument(array),
      has_rows ? fmt::format("{} of {}", words::counted(highest + 1, "row"), words::counted(scale, "byte"))
               : words::counted(highest + 1, "element"));
}

ValueAccount account_of_index(const LoadedValue& loaded, const PointerArgument* array,
                              const MemoryInstruction& instruction, const KnownMemory& memory) {
  ValueAccount account{.value = {.index = memory.is_private ? std::nullopt : loaded.value}};
  const std::string origin = find_origin(loaded, memory, account.value);
  const std::string source = origin.empty() ? "memory" : origin;
  const std::optional<std::int64_t> index = account.value.index;
  account.note = index ? fmt::format("the index was {}, read from {}", words::signed_number(*index), source)
                       : fmt::format("the index was read from {}", source);
  if (const std::string bound =
          array != nullptr ? find_bound(loaded, *array, instruction, account.value) : "";
      !bound.empty())
    account.note += "; " + bound;
  const std::optional<IndexSurvey>& survey = memory.indices;
  if (survey && survey->count && survey->argument == account.value.argument && account.value.bound) {
    account.value.out_of_range = survey->out_of_range;
    account.value.count = survey->count;
    account.note += tally_text(*survey);
  }
  return account;
}

bool blames_an_index(const std::optional<Cause>& cause) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"wild-index", "overrun", "negative-index", "offset-overflow", "shared-overrun"});
  return !cause || std::ranges::count(kNames, cause->name) != 0;
}

// An address that is far off for no other reason than its index is no overflow, whatever it looks like.
bool lies_where_its_index_says(const LoadedValue& loaded, const ThreadAccess& thread) {
  if (!loaded.value || !thread.range || !thread.range->exact()) return false;
  return thread.range->first ==
         loaded.origin + static_cast<std::uint64_t>(loaded.scale) * static_cast<std::uint64_t>(*loaded.value);
}

std::optional<ValueAccount> of_index(const MemoryInstruction& instruction, const Guilty& guilty,
                                     const ThreadAccess& thread, const KnownMemory& memory,
                                     const std::optional<Cause>& cause) {
  std::vector<LoadedValue> suspects = thread.loaded;
  std::erase_if(suspects, [&](const LoadedValue& loaded) {
    return instruction.space == MemorySpace::shared ? loaded.origin >= guilty.shared_bytes.value_or(0)
                                                    : indexed_array(loaded, instruction, memory) == nullptr;
  });
  if (suspects.size() != 1 || !blames_an_index(cause)) return std::nullopt;
  const LoadedValue& loaded = suspects[0];
  const PointerArgument* array = indexed_array(loaded, instruction, memory);
  ValueAccount account = account_of_index(loaded, array, instruction, memory);
  const bool is_far_off = cause && (cause->name == "wild-index" || cause->name == "offset-overflow");
  if (array == nullptr || !is_far_off || !lies_where_its_index_says(loaded, thread)) return account;
  account.cause =
      Cause{"wild-index", "through a wild index into " + argument(*array), "",
            "find what wrote that index, and whether the kernel expects data of its type", array->block};
  if (const PointerArgument* source = overrun_source(loaded, memory)) {
    account.note +=
        fmt::format("; that is past the end of {}, so the index is whatever lay there", argument(*source));
    account.cause->help = fmt::format(
        "check the length of {}, and its type: 32-bit indices that are read as 64-bit ones run out halfway",
        argument(*source));
  }
  return account;
}

std::optional<ValueAccount> of_pointer(const ThreadAccess& thread, const KnownMemory& memory) {
  const auto loaded = std::ranges::find_if(thread.loaded, [](const LoadedValue& each) {
    return each.size == sizeof(std::uint64_t) && each.scale == 1 && each.origin < kNearBytes;
  });
  if (loaded == thread.loaded.end()) return std::nullopt;
  ValueAccount account;
  const std::string origin = find_origin(*loaded, memory, account.value);
  if (origin.empty()) return std::nullopt;
  if (loaded->value && !memory.is_private)
    account.value.pointer = {static_cast<std::uint64_t>(*loaded->value)};
  account.note = account.value.pointer ? fmt::format("the pointer was {}, read from {}",
                                                     words::hex(account.value.pointer->value), origin)
                                       : "the pointer was read from " + origin;
  return account;
}

}  // namespace

std::optional<IndexUse> index_use(const ThreadAccess& thread, const MemoryInstruction& instruction,
                                  const KnownMemory& memory) {
  std::vector<IndexUse> uses;
  for (const LoadedValue& loaded : thread.loaded) {
    const PointerArgument* array = indexed_array(loaded, instruction, memory);
    const auto source = std::ranges::find(memory.pointers, loaded.array, &PointerArgument::value);
    if (array == nullptr) continue;
    if (!array->block || source == memory.pointers.end() || !loaded.address ||
        (loaded.size != 4 && loaded.size != 8))
      return std::nullopt;
    const auto scale = static_cast<std::uint64_t>(loaded.scale);
    const std::uint64_t offset = *loaded.address - source->value;
    const bool counts_from_1 = loaded.origin < array->value;
    if (offset % loaded.size != 0 || (!counts_from_1 && loaded.origin - array->value >= scale))
      return std::nullopt;
    uses.push_back({loaded, &*source, offset / loaded.size, counts_from_1 ? 1 : 0,
                    static_cast<std::int64_t>((array->block->range.last - loaded.origin) / scale + 1)});
  }
  return uses.size() == 1 ? std::optional(uses[0]) : std::nullopt;
}

std::optional<Guilty> guilty_by_its_index(const Stop& stop, const KnownMemory& memory) {
  const std::optional<IndexSurvey>& survey = memory.indices;
  if (!survey || survey->basis != IndexSurvey::Basis::load || !survey->value || !stop.instruction ||
      stop.warps.empty())
    return std::nullopt;
  const Warp& warp = stop.warps[0];
  for (ThreadAccess thread : warp.threads) {
    const std::optional<IndexUse> use = index_use(thread, *stop.instruction, memory);
    if (thread.ran == ThreadAccess::Ran::no || !use || use->element != survey->element) continue;
    const LoadedValue& loaded = use->loaded;
    const std::uint64_t address =
        loaded.origin + static_cast<std::uint64_t>(loaded.scale) * static_cast<std::uint64_t>(*survey->value);
    // An index that is out of range may still lead into other memory, and then another thread's has faulted.
    const auto holds_it = [&](const AddressRange& mapped) { return mapped.holds(address); };
    if (std::ranges::any_of(memory.mapped, holds_it) || (thread.range && !thread.range->holds(address)))
      return std::nullopt;
    thread.range = {address, address};
    thread.loaded = {loaded};
    thread.loaded[0].value = survey->value;
    return Guilty{warp.block, thread, warp.shared_bytes, survey->suspects_out_of_range > 1};
  }
  return std::nullopt;
}

std::optional<ValueAccount> account_of_loaded_value(const MemoryInstruction& instruction,
                                                    const Guilty& guilty, const KnownMemory& memory,
                                                    const std::optional<Cause>& cause) {
  if (!guilty.thread) return std::nullopt;
  if (auto account = of_index(instruction, guilty, *guilty.thread, memory, cause)) return account;
  return instruction.space <= MemorySpace::generic ? of_pointer(*guilty.thread, memory) : std::nullopt;
}

}  // namespace gpudiag
