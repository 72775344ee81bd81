#include "recorder/allocation_table.h"

namespace gpudiag::recorder {

void AllocationTable::add(format::Allocation entry, const format::Frames& site) {
  const std::uint64_t address = entry.address;
  // The driver hands an address out again only after a free, even if that was by a way we do not see.
  if (const auto stale = live_.find(address); stale != live_.end()) retire(stale, 0);

  entry.launches_before = ring_.header().launches;
  entry.site = ring_.intern_site(site);
  if (const std::uint32_t number = ring_.append(format::kAllocations, entry); number != 0) {
    live_[address] = number - 1;
  } else if (!freed_.empty()) {
    slot(freed_.front()) = entry;
    live_[address] = freed_.front();
    freed_.pop_front();
  } else {
    ring_.note(format::kAllocationsOverflowed);
  }
}

void AllocationTable::free(std::uint64_t address, std::uint64_t bytes, const format::Frames& site) {
  auto live = live_.lower_bound(address);
  while (live != live_.end() && live->first - address < bytes) live = retire(live, ring_.intern_site(site));
}

void AllocationTable::free_context(std::uint32_t context) {
  for (auto live = live_.begin(); live != live_.end();) {
    const format::Allocation& entry = slot(live->second);
    const bool outlives =
        entry.kind == format::AllocationKind::kMapped || entry.kind == format::AllocationKind::kStreamOrdered;
    live = entry.context == context && !outlives ? retire(live, 0) : std::next(live);
  }
}

AllocationTable::Live::iterator AllocationTable::retire(Live::iterator live, std::uint32_t site) {
  format::Allocation& entry = slot(live->second);
  entry.launches_before_free = ring_.header().launches;
  entry.free_site = site;
  entry.freed = 1;
  freed_.push_back(live->second);
  return live_.erase(live);
}

format::Allocation& AllocationTable::slot(std::uint32_t index) {
  return ring_.entries<format::Allocation>(format::kAllocations)[index];
}

}  // namespace gpudiag::recorder
