#include "recorder/memory_ledger.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

namespace gpudiag::recorder {
namespace {

constexpr std::uint16_t kRecentSteps = 4;

struct Tally {
  format::Holder holder{};
  std::vector<std::uint64_t> steps;
  bool is_recent = false;

  void add(std::uint64_t bytes, std::uint64_t step, bool recent) {
    holder.bytes += bytes;
    ++holder.blocks;
    if (steps.empty() || steps.back() != step) steps.push_back(step);
    is_recent |= recent;
  }
};

bool takes_device_memory(const format::Allocation& block, std::uint32_t context) {
  return block.freed == 0 && block.kind != format::AllocationKind::kPinnedHost &&
         block.kind != format::AllocationKind::kManaged && (context == 0 || block.context == context);
}

std::uint64_t bytes_held(const std::vector<format::Holder>& holders) {
  return std::accumulate(holders.begin(), holders.end(), std::uint64_t{0},
                         [](std::uint64_t sum, const format::Holder& holder) { return sum + holder.bytes; });
}

}  // namespace

void MemoryLedger::allocated(const format::Frames& site) {
  for (format::Shortage& shortage : ring_.in_use<format::Shortage>(format::kShortage))
    shortage.sequel |= shortage.frames == site ? format::kGrantedThere : format::kGrantedElsewhere;
  if ((++allocations_ & (between_samples_ - 1)) == 0) take_sample();
}

void MemoryLedger::add_sequel(format::ShortageSequel sequel) {
  for (format::Shortage& shortage : ring_.in_use<format::Shortage>(format::kShortage))
    shortage.sequel |= sequel;
}

// When the section is full, every other sample goes, and they are taken half as often from then on.
void MemoryLedger::take_sample() {
  const std::vector<format::Holder> all = holders({});
  format::Usage usage{.time_unix_ns = unix_ns(), .bytes = bytes_held(all)};
  std::copy_n(all.begin(), std::min(all.size(), usage.holders.size()), usage.holders.begin());
  const auto samples = ring_.entries<format::Usage>(format::kUsage);
  if (ring_.append(format::kUsage, usage) != samples.size()) return;
  for (std::size_t i = 0; i < samples.size() / 2; ++i) samples[i] = samples[2 * i + 1];
  ring_.section(format::kUsage).count = samples.size() / 2;
  between_samples_ *= 2;
}

void MemoryLedger::refused(format::Shortage shortage, const Scope& scope) {
  const std::vector<format::Holder> all = holders(scope);
  std::copy_n(all.begin(), std::min(all.size(), shortage.holders.size()), shortage.holders.begin());
  if (shortage.by_the_pool == 0) shortage.live_bytes = bytes_held(all);
  for (const format::Allocation& block : ring_.in_use<format::Allocation>(format::kAllocations))
    shortage.own_bytes += takes_device_memory(block, scope.context) ? block.bytes : 0;
  shortage.time_unix_ns = unix_ns(CLOCK_REALTIME);
  shortage.launches_before = ring_.header().launches;
  ring_.entries<format::Shortage>(format::kShortage)[0] = shortage;
  ring_.section(format::kShortage).count = 1;
}

// A program that allocates for itself has a new step wherever it has launched something.
std::vector<format::Holder> MemoryLedger::holders(const Scope& scope) {
  std::map<std::uint32_t, Tally> by_site;
  const auto tensors = ring_.in_use<format::Tensor>(format::kTensors);
  for (const format::Tensor& tensor : tensors) {
    if (tensor.freed != 0 || (scope.device >= 0 && std::cmp_not_equal(tensor.device, scope.device))) continue;
    by_site[tensor.site].add(tensor.bytes, tensor.step,
                             static_cast<std::uint16_t>(scope.step - tensor.step) <= kRecentSteps);
  }
  const std::uint64_t launches = ring_.header().launches;
  for (const format::Allocation& block : ring_.in_use<format::Allocation>(format::kAllocations)) {
    if (!takes_device_memory(block, scope.context) ||
        (block.pool == format::Pool::kPyTorch && !tensors.empty()))
      continue;
    // What a pool takes from the driver says nothing of the program's steps.
    const bool is_recent =
        block.pool == format::Pool::kNone && block.launches_before >= launches - launches / kRecentSteps;
    by_site[block.site].add(block.bytes, block.launches_before, is_recent);
  }
  std::vector<format::Holder> all;
  for (auto& [site, tally] : by_site) {
    tally.holder.site = site;
    if (tally.is_recent) {
      std::ranges::sort(tally.steps);
      tally.holder.steps =
          static_cast<std::uint32_t>(std::ranges::unique(tally.steps).begin() - tally.steps.begin());
    }
    all.push_back(tally.holder);
  }
  std::ranges::stable_sort(all, std::greater(), &format::Holder::bytes);
  return all;
}

}  // namespace gpudiag::recorder
