#include "diagnose/process/guilty_thread.h"

#include <algorithm>
#include <functional>

namespace gpudiag {
namespace {

using Ran = ThreadAccess::Ran;
using Threads = std::vector<ThreadAccess>;
using Test = std::function<bool(const ThreadAccess&)>;

constexpr std::uint64_t kSmallestPage = 4096;

// Few arrays are this long, so an address so far off, in a warp whose other addresses are near, is astray.
constexpr std::uint64_t kFarBytes = std::uint64_t{60} << 30U;
constexpr std::uint32_t kMostSharedBytes = 256 << 10;
constexpr std::uint32_t kSharedOffsetMask = 0xffffff;  // Above it stands the block's rank in its cluster.

bool on_page_of(const ThreadAccess& thread, const ThreadAccess& other, std::uint64_t page) {
  return thread.range && other.range && thread.range->exact() && other.range->exact() &&
         thread.range->first / page == other.range->first / page;
}

std::uint64_t distance(const AddressRange& range, std::uint64_t address) {
  if (address < range.first) return range.first - address;
  return address > range.last ? address - range.last : 0;
}

class Inquiry {
 public:
  Inquiry(const Warp& warp, const std::optional<MemoryInstruction>& instruction, FaultKind kind,
          const KnownMemory& memory)
      : warp_(warp),
        kind_(kind),
        memory_(memory),
        size_(instruction ? instruction->size.value_or(0) : 0),
        shared_(instruction && instruction->space == MemorySpace::shared),
        decoded_(instruction.has_value()),
        from_a_pointer_(instruction &&
                        std::ranges::any_of(memory.pointers, [&](const PointerArgument& pointer) {
                          return pointer.value != 0 && pointer.leads_to(*instruction);
                        })) {}

  // For a warp that is not marked as faulted, and so may hold no guilty thread at all.
  [[nodiscard]] Guilty by_proof(const std::optional<ThreadAccess>& known_guilty) const {
    const auto guilty = [&](const ThreadAccess& thread) {
      return proven_bad(thread) || (kind_ == FaultKind::unmapped && known_guilty &&
                                    on_page_of(thread, *known_guilty, kSmallestPage));
    };
    return lowest(suspects([&](const ThreadAccess& thread) { return proven_good(thread); }), guilty, false);
  }

  [[nodiscard]] Guilty of_marked_warp() const {
    const Threads all = suspects([&](const ThreadAccess& thread) { return proven_good(thread); });
    // After an assert or a trap, the threads that are listed are the guilty ones.
    if (!decoded_) return lowest(all, [](const ThreadAccess&) { return true; }, false);
    if (warp_.threads_complete && all.size() == 1) return {warp_.block, all[0], warp_.shared_bytes};
    const auto all_on_one = [&](const Threads& threads, std::uint64_t page) {
      return warp_.threads_complete &&
             std::ranges::all_of(threads, [&](const auto& t) { return on_page_of(t, threads[0], page); });
    };
    const bool unmapped = kind_ == FaultKind::unmapped;
    Guilty guilty = lowest(
        all, [&](const auto& t) { return proven_bad(t) || (unmapped && all_on_one(all, kSmallestPage)); },
        false);
    if (guilty.thread || !unmapped) return guilty;

    // Set aside the threads near an argument. What is left is guilty if it is far off, or all in one place.
    const Threads astray =
        suspects([&](const ThreadAccess& thread) { return proven_good(thread) || is_near(thread); });
    const bool some_are_sound = astray.size() < suspects([](const ThreadAccess&) { return false; }).size();
    guilty = lowest(
        astray,
        [&](const auto& t) {
          return proven_bad(t) || ((some_are_sound || from_a_pointer_) && is_far(t)) ||
                 all_on_one(astray, kDevicePage);
        },
        true);
    if (guilty.thread) return guilty;
    return lowest(all, [&](const ThreadAccess&) { return all_on_one(all, kDevicePage); }, true);
  }

 private:
  [[nodiscard]] Threads suspects(const Test& innocent) const {
    Threads left = warp_.threads;
    std::erase_if(left,
                  [&](const ThreadAccess& thread) { return thread.ran == Ran::no || innocent(thread); });
    return left;
  }

  // A higher thread, however guilty, is not named while a lower one may be guilty too.
  [[nodiscard]] Guilty lowest(const Threads& threads, const Test& guilty, bool inferred) const {
    if (threads.empty() || threads[0].ran != Ran::yes || !guilty(threads[0]))
      return {warp_.block, {}, warp_.shared_bytes};
    return {warp_.block, threads[0], warp_.shared_bytes, inferred};
  }

  [[nodiscard]] bool proven_good(const ThreadAccess& thread) const {
    if (kind_ == FaultKind::misaligned) return size_ != 0 && thread.low_half && *thread.low_half % size_ == 0;
    if (!thread.range) return false;
    if (kind_ == FaultKind::out_of_range)
      return shared_ && size_ != 0 && thread.range->last + size_ <= warp_.shared_bytes.value_or(0);
    const auto holds = [&](const AddressRange& mapped) {
      return mapped.first <= thread.range->first && thread.range->last <= mapped.last;
    };
    return kind_ == FaultKind::unmapped && std::ranges::any_of(memory_.mapped, holds);
  }

  [[nodiscard]] bool proven_bad(const ThreadAccess& thread) const {
    if (kind_ == FaultKind::misaligned) return size_ != 0 && thread.low_half && *thread.low_half % size_ != 0;
    if (!thread.range) return false;
    if (kind_ == FaultKind::out_of_range) {
      return shared_ && (thread.range->first & kSharedOffsetMask) + size_ >
                            warp_.shared_bytes.value_or(kMostSharedBytes);
    }
    return kind_ == FaultKind::unmapped &&
           (thread.range->first < kLowestAddress || thread.range->first >= kAddressLimit);
  }

  [[nodiscard]] bool is_near(const ThreadAccess& thread) const {
    return thread.range && !proven_bad(thread) &&
           std::ranges::any_of(memory_.pointers, [&](const PointerArgument& pointer) {
             return thread.range->last >= pointer.value &&
                    distance(*thread.range, pointer.value) < kNearBytes;
           });
  }

  [[nodiscard]] bool is_far(const ThreadAccess& thread) const {
    return thread.range && std::ranges::all_of(memory_.pointers, [&](const PointerArgument& pointer) {
             return distance(*thread.range, pointer.value) >= kFarBytes;
           });
  }

  const Warp& warp_;
  FaultKind kind_;
  const KnownMemory& memory_;
  std::uint32_t size_;
  bool shared_;
  bool decoded_;
  bool from_a_pointer_;  // The address was made from a pointer argument, not from one found in memory.
};

}  // namespace

std::optional<Guilty> find_guilty(const Stop& stop, FaultKind kind, const KnownMemory& memory) {
  if (stop.warps.empty()) return std::nullopt;
  if (const Warp& warp = stop.warps[0]; stop.grid.block == Dim3{1, 1, 1} && warp.threads.size() == 1)
    return Guilty{warp.block, warp.threads[0], warp.shared_bytes};
  Guilty marked = Inquiry(stop.warps[0], stop.instruction, kind, memory).of_marked_warp();
  // The unmarked warps follow the marked ones, and all rank below the first of those.
  for (const Warp& warp : stop.warps) {
    if (warp.marked || !marked.thread) continue;
    Guilty lower = Inquiry(warp, stop.instruction, kind, memory).by_proof(marked.thread);
    lower.inferred = marked.inferred;
    if (lower.thread) return lower;
  }
  return marked;
}

}  // namespace gpudiag
