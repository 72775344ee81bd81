#include "diagnose/process/fault_causes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/words.h"

namespace gpudiag {
namespace {

using Found = std::optional<Cause>;

constexpr std::uint64_t kTwoGiB = std::uint64_t{1} << 31U;
constexpr std::uint64_t kPageBytes = 4096;
constexpr std::string_view kCompareSizes =
    "compare the array's size with the largest index that this line can use";
constexpr std::uint64_t kSmallOffset = std::uint64_t{16} << 20U;

bool is_everyday_number(double value) { return std::abs(value) >= 1e-9 && std::abs(value) <= 1e12; }

class Causes {
 public:
  Causes(const MemoryInstruction& instruction, const AddressRange& range, const KnownMemory& memory)
      : instruction_(instruction), range_(range), address_(range.first), memory_(memory) {}

  [[nodiscard]] Found of_unmapped_address() const {
    if (range_.first >= kAddressLimit) {
      // An index can throw an address anywhere.
      const PointerArgument* base = base_pointer();
      const bool is_sound =
          base != nullptr && made_from(*base) && base->value >= kLowestAddress && base->value < kAddressLimit;
      return is_sound ? huge_index(*base) : floating_point_data();
    }
    if (Found cause = unusable_memory()) return cause;
    if (range_.first < kLowestAddress) return null_pointer();
    const PointerArgument* base = range_.exact() ? base_pointer() : nullptr;
    if (Found cause = unnamed_overrun(base)) return cause;
    if (base != nullptr) {
      for (const auto rule : {&Causes::wrapped_offset, &Causes::overrun, &Causes::foreign_pointer}) {
        if (Found cause = (this->*rule)(*base)) return cause;
      }
    } else if (const PointerArgument* huge = array_meant_by_a_wrapped_offset()) {
      if (Found cause = wrapped_offset(*huge)) return cause;
    }
    return wild_index(base);
  }

  [[nodiscard]] Cause of_misaligned_address(std::uint32_t size) const {
    const PointerArgument* base = range_.exact() ? base_pointer() : nullptr;
    const std::string help =
        size > 8
            ? "use narrower accesses for data that may be misaligned, or pad it to a multiple of 16 bytes"
            : fmt::format("keep offsets into byte buffers to multiples of {}, or copy the value with memcpy",
                          size);
    if (base != nullptr && base->value % size != 0 && (address_ - base->value) % size == 0) {
      return {"misaligned-pointer",
              fmt::format("through {}, which is not aligned for {} bytes at a time", argument(*base), size),
              fmt::format("{} is {} past a multiple of {}", argument(*base),
                          words::counted(base->value % size, "byte"), size),
              help};
    }
    return {"misaligned-offset",
            fmt::format("at an address that is not aligned for {} bytes at a time", size),
            "a pointer was likely cast to a wider type after an offset was added to it", help};
  }

 private:
  [[nodiscard]] bool made_from(const PointerArgument& pointer) const {
    return pointer.leads_to(instruction_);
  }

  // The argument that the address was made from; failing that, the nearest one below it, if it is near.
  [[nodiscard]] const PointerArgument* base_pointer() const {
    const auto used = [&](const PointerArgument& pointer) { return made_from(pointer); };
    if (std::ranges::count_if(memory_.pointers, used) == 1)
      return &*std::ranges::find_if(memory_.pointers, used);
    const auto nearest = std::ranges::min_element(
        memory_.pointers, {}, [&](const auto& pointer) { return address_ - pointer.value; });
    return nearest != memory_.pointers.end() && address_ - nearest->value < kNearBytes ? &*nearest : nullptr;
  }

  [[nodiscard]] static Found huge_index(const PointerArgument& base) {
    return Cause{
        "wild-index", "through a wild index into " + argument(base),
        fmt::format("{} is an address, but what was added to it is larger than any array", argument(base)),
        "check the index on this line, and that the data it comes from has the type that the kernel expects",
        base.block};
  }

  [[nodiscard]] Found floating_point_data() const {
    const auto high = std::bit_cast<float>(static_cast<std::uint32_t>(address_ >> 32U));
    const auto low = std::bit_cast<float>(static_cast<std::uint32_t>(address_));
    const auto whole = std::bit_cast<double>(address_);
    std::vector<std::string> readings;
    if (is_everyday_number(high) && range_.exact() && is_everyday_number(low)) {
      readings.push_back(fmt::format("the floats {:.3g} and {:.3g}", low, high));
    } else if (is_everyday_number(high)) {
      readings.push_back(fmt::format("floats, the second being {:.3g}", high));
    }
    if (is_everyday_number(whole) && (readings.empty() || !is_everyday_number(low))) {
      readings.push_back(fmt::format("the double {:.3g}", whole));
    }
    if (readings.empty()) {
      return Cause{
          "garbage-pointer", "through a pointer that is no address at all",
          "it may never have been set, or have been overwritten",
          "check where the pointer is set, and that the caller and the kernel agree on the arguments"};
    }
    return Cause{"floats-as-pointer", "through a pointer that looks like floats",
                 fmt::format("this pointer looks like floats: its bits read as {}, so data was likely passed "
                             "where a descriptor or a pointer belongs",
                             fmt::join(readings, ", or as ")),
                 "make the call match the kernel's parameters; in Fortran, put the kernel in a module so "
                 "that the caller has its interface"};
  }

  [[nodiscard]] Found null_pointer() const {
    std::vector<std::size_t> nulls;
    const bool traced =
        std::ranges::any_of(memory_.pointers, [&](const auto& p) { return p.value == 0 && made_from(p); });
    for (const PointerArgument& pointer : memory_.pointers) {
      if (pointer.value == 0 && (traced ? made_from(pointer) : pointer.typed))
        nulls.push_back(pointer.index + 1);
    }
    const std::string which = fmt::format("argument {} is null", fmt::join(nulls, " is null, and argument "));
    if (!nulls.empty() && !memory_.failed_allocation.empty()) {
      return Cause{
          "failed-allocation", "through a null pointer, likely from an allocation that failed",
          fmt::format("{}; an allocation of {} had failed, and the program went on", which,
                      memory_.failed_allocation),
          "check what each allocation returns, and find why this one asked for more than the GPU has free"};
    }
    if (!nulls.empty()) {
      return Cause{"null-argument",
                   traced ? "through a null pointer" : "through what is likely a null pointer", which,
                   "allocate it before the launch, and check that the allocation succeeded"};
    }
    return Cause{
        "null-pointer", "through what is likely a null pointer",
        range_.exact() && address_ < kSmallOffset
            ? "the address is just above 0, so a pointer in memory or in a struct was likely never set"
            : "the address is below 4 GiB, so its pointer was likely null, cut to 32 bits, or the host's",
        "check where the pointer is set; a struct's pointers must be the device's before it is copied there"};
  }

  // Memory that the recording knows, and that this kernel may not use. An address that was made from a sound
  // argument has only strayed there.
  [[nodiscard]] Found unusable_memory() const {
    const PointerArgument* base = base_pointer();
    const bool traced = base != nullptr && made_from(*base);
    if (!range_.exact() && !(traced && range_.holds(base->value))) return std::nullopt;
    const std::uint64_t address = traced ? base->value : address_;
    const KnownAllocation* block = memory_.block_at(address);
    const auto pointer = std::ranges::find_if(memory_.pointers, [&](const PointerArgument& p) {
      return traced ? &p == base : block != nullptr && block->range.holds(p.value);
    });
    const std::string subject =
        pointer != memory_.pointers.end() ? argument(*pointer) + " points" : "the address lies";
    if (block != nullptr && block->facts.freed) {
      return Cause{"use-after-free", "through a pointer to freed memory",
                   fmt::format("{} into {} that had been freed before this launch", subject, block->text),
                   "free it only after its last use", *block};
    }
    if (block != nullptr && block->other_gpu && range_.exact() && block->range.holds(address_)) {
      return Cause{"other-gpu", "through a pointer to another GPU's memory",
                   fmt::format("{} into {} on another GPU", subject, block->text),
                   "call `cudaSetDevice` before the allocation, or enable peer access", *block};
    }
    if (!memory_.is_host_only(address)) return std::nullopt;
    return Cause{"host-pointer", traced ? "through a host pointer" : "through what is likely a host pointer",
                 fmt::format("{} into the host's memory, which is neither pinned nor managed", subject),
                 "pass memory from `cudaMalloc`; in Fortran, give the array the `device` attribute"};
  }

  // The address is just past a block that no argument leads to, as when the pointer came from memory.
  [[nodiscard]] Found unnamed_overrun(const PointerArgument* base) const {
    if (!range_.exact() || (base != nullptr && made_from(*base))) return std::nullopt;
    const auto nearest = std::ranges::min_element(memory_.blocks, {}, [&](const KnownAllocation& block) {
      return block.facts.freed ? UINT64_MAX : address_ - block.range.last - 1;
    });
    if (nearest == memory_.blocks.end() || nearest->facts.freed ||
        address_ - nearest->range.last - 1 >= kDevicePage ||
        (base != nullptr && nearest->range.holds(base->value))) {
      return std::nullopt;
    }
    return Cause{"overrun", "past the end of an allocation, it seems", past_the_end(*nearest),
                 std::string(kCompareSizes), *nearest};
  }

  [[nodiscard]] std::string past_the_end(const KnownAllocation& block) const {
    const std::uint64_t gap = address_ - block.range.last - 1;
    return fmt::format("the address is {} past the end of {}",
                       gap == 0 ? "just" : words::counted(gap, "byte"), block.text);
  }

  // The one argument whose block would hold the address, had its offset kept the 33rd bit.
  [[nodiscard]] const PointerArgument* array_meant_by_a_wrapped_offset() const {
    const auto was_meant = [&](const PointerArgument& pointer) {
      const auto holds = [&](std::uint64_t unit) {
        return pointer.block && pointer.block->range.holds(address_ + 2 * kTwoGiB * unit);
      };
      return holds(1) || holds(instruction_.size.value_or(1));
    };
    if (!range_.exact() || std::ranges::count_if(memory_.pointers, was_meant) != 1) return nullptr;
    return &*std::ranges::find_if(memory_.pointers, was_meant);
  }

  // An int that passes 2^31 lands that many elements, or bytes, before its array.
  [[nodiscard]] Found wrapped_offset(const PointerArgument& base) const {
    const std::uint64_t before = base.value - address_;
    const auto fits = [&](std::uint64_t unit) {
      return before > kTwoGiB * unit / 2 && before <= kTwoGiB * unit;
    };
    if (address_ >= base.value ||
        !(fits(1) || fits(instruction_.size.value_or(1)) || fits(base.element_bytes.value_or(1))))
      return std::nullopt;
    return Cause{
        "offset-overflow", fmt::format("far before {}, as if a 32-bit offset had overflowed", argument(base)),
        fmt::format("the address is {} before {}", words::counted(before, "byte"), argument(base)),
        "compute the offset in 64 bits from its first multiplication on (size_t, or integer(8) in Fortran)",
        base.block};
  }

  [[nodiscard]] Found overrun(const PointerArgument& base) const {
    if (base.value - address_ - 1 < kNearBytes) {
      return Cause{"negative-index", "before the start of " + argument(base),
                   fmt::format("the address is {} before {}", words::counted(base.value - address_, "byte"),
                               argument(base)),
                   "look for an index that can be negative, or a lower bound that is not the one assumed",
                   base.block};
    }
    const std::optional<KnownAllocation>& block = base.block;
    const std::string help(kCompareSizes);
    if (block && address_ > block->range.last && address_ - block->range.last <= kNearBytes) {
      return Cause{"overrun", "past the end of " + argument(base),
                   fmt::format("{}, and {} after {}", past_the_end(*block),
                               words::counted(address_ - base.value, "byte"), argument(base)),
                   help, block};
    }
    if (block || address_ - base.value >= kNearBytes || address_ / kPageBytes == base.value / kPageBytes)
      return std::nullopt;
    return Cause{
        "overrun", "past the end of " + argument(base) + ", it seems",
        fmt::format(
            "the address is {} after {}, whose size is not in the dump; it may also be freed or host memory",
            words::counted(address_ - base.value, "byte"), argument(base)),
        help};
  }

  [[nodiscard]] Found foreign_pointer(const PointerArgument& base) const {
    if (base.block || address_ / kPageBytes != base.value / kPageBytes) return std::nullopt;
    return Cause{"bad-pointer",
                 fmt::format("through {}, which points to no memory of this GPU", argument(base)),
                 "it is likely a host pointer, a pointer to freed memory, or another GPU's",
                 "pass memory that was allocated on this device and is still alive; in Fortran, give the "
                 "array the `device` attribute"};
  }

  [[nodiscard]] Found wild_index(const PointerArgument* base) const {
    const auto near = [&](const PointerArgument& p) {
      return p.value + kNearBytes > range_.first && p.value < range_.last + kNearBytes;
    };
    if (memory_.pointers.empty() || std::ranges::any_of(memory_.pointers, near)) return std::nullopt;
    std::string note = "the index, or a pointer that was read from memory, is likely wrong";
    if (base != nullptr) {
      const std::uint64_t gap = std::min(address_ - base->value, base->value - address_);
      note = fmt::format("the address is {} {} {}", words::counted(gap, "byte"),
                         address_ > base->value ? "after" : "before", argument(*base));
      // A wider access may be a vector of several elements.
      const std::uint32_t accessed = instruction_.size.value_or(1);
      if (const std::uint32_t size = base->element_bytes.value_or(accessed <= 4 ? accessed : 1);
          size > 1 && gap % size == 0) {
        note += fmt::format(", or {} of {} bytes", words::counted(gap / size, "element"), size);
      }
      note += ", so the index is likely wrong";
    }
    return Cause{"wild-index", "far from every pointer argument", note,
                 "check the index on this line, and the data that it comes from",
                 base != nullptr ? base->block : std::nullopt};
  }

  const MemoryInstruction& instruction_;
  AddressRange range_;
  std::uint64_t address_;
  const KnownMemory& memory_;
};

Cause out_of_range(const MemoryInstruction& instruction, const Guilty& guilty) {
  if (instruction.space == MemorySpace::local) {
    return {"local-overrun", "outside its thread's local memory", "",
            "check the index into the local array on this line"};
  }
  return {"shared-overrun", "outside its block's shared memory",
          guilty.shared_bytes ? fmt::format("the block has {} of it, counting what the system reserves",
                                            words::counted(*guilty.shared_bytes, "byte"))
                              : "",
          "check the index, and that the launch gives the size of dynamic shared memory in bytes"};
}

}  // namespace

std::optional<Cause> overrun_by_shape(const Stop& stop, const Guilty& guilty, const KnownMemory& memory) {
  const Dim3 grid = stop.grid.grid.value_or(Dim3{});
  const std::optional<std::uint32_t> access_bytes = stop.instruction.value_or(MemoryInstruction()).size;
  if (grid[0] < 2 || grid[1] * grid[2] != 1 || !access_bytes) return std::nullopt;
  std::vector<Cause> causes;
  for (const PointerArgument& array : memory.pointers) {
    if (!array.block || array.block->facts.freed || !array.block->facts.pool.empty()) continue;
    const std::uint64_t element_bytes = array.element_bytes.value_or(*access_bytes);
    const std::uint64_t room = (array.block->range.last + 1 - array.value) / element_bytes;
    for (const auto& [index, count] : memory.sizes) {
      const std::uint64_t per_block = (count + grid[0] - 1) / grid[0];
      const std::uint64_t reached = per_block * (guilty.block[0] + std::uint64_t{1});
      // The rest of the array's last page is mapped too, and blocks do not run in exact order.
      const bool is_at_the_end =
          reached > room && reached - room <= kDevicePage / element_bytes + 2 * per_block;
      if (count <= room || count < grid[0] || !is_at_the_end) continue;
      causes.push_back(
          {"overrun", fmt::format("past the end of {}, it seems", argument(array)),
           fmt::format("argument {} is {}, but {} has room for {} of {} bytes, and block {} is where the "
                       "grid comes to its end",
                       index + 1, words::number(count), argument(array), words::counted(room, "element"),
                       element_bytes, words::number(guilty.block[0])),
           std::string(kCompareSizes), array.block});
    }
  }
  return causes.size() == 1 ? std::optional(causes[0]) : std::nullopt;
}

std::optional<Cause> likely_cause(const MemoryInstruction& instruction, FaultKind kind, const Guilty& guilty,
                                  const KnownMemory& memory) {
  const bool window = instruction.space == MemorySpace::shared || instruction.space == MemorySpace::local;
  if (kind == FaultKind::out_of_range && window) return out_of_range(instruction, guilty);
  const std::optional<AddressRange> range = guilty.thread ? guilty.thread->range : std::nullopt;
  if (kind == FaultKind::misaligned && instruction.size) {
    const AddressRange anywhere{0, UINT64_MAX};
    return Causes(instruction, window ? anywhere : range.value_or(anywhere), memory)
        .of_misaligned_address(*instruction.size);
  }
  if (kind != FaultKind::unmapped || window || !range) return std::nullopt;
  return Causes(instruction, *range, memory).of_unmapped_address();
}

}  // namespace gpudiag
