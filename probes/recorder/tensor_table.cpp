#include "recorder/tensor_table.h"

namespace gpudiag::recorder {
namespace {

// More than are freed while a fault is on its way to the host, and few enough to stay in the cache.
constexpr std::uint64_t kFreedKept = 4096;

}  // namespace

void TensorTable::add(format::Tensor entry, bool may_begin_a_step) {
  if (index_.empty()) {
    const std::size_t capacity = ring_.section(format::kTensors).capacity;
    index_.resize(2 * std::bit_ceil(capacity));
    freed_.resize(capacity);
    step_of_site_.resize(ring_.section(format::kSites).capacity + 1);
  }
  if (index_[place_of(entry.address)] != 0) free(entry.address);  // It was freed by a way that we do not see.
  if (may_begin_a_step) count_step(entry.site);
  entry.step = step();
  entry.launches_before = ring_.header().launches;

  const std::uint64_t spare = ever_freed_ - ever_reused_;
  std::uint32_t number = spare > kFreedKept ? 0 : ring_.append(format::kTensors, entry);
  if (number == 0 && spare != 0) {
    number = freed_[ever_reused_++ % freed_.size()];
    slot(number) = entry;
    __builtin_prefetch(&slot(std::max(freed_[ever_reused_ % freed_.size()], 1U)), 1);
  }
  if (number == 0) ring_.note(format::kTensorsOverflowed);
  index_[place_of(entry.address)] = number;
}

void TensorTable::free(std::uint64_t address) {
  if (index_.empty()) return;
  const std::size_t place = place_of(address);
  const std::uint32_t number = index_[place];
  if (number == 0) return;
  slot(number).launches_before_free = ring_.header().launches;
  slot(number).freed = 1;
  freed_[ever_freed_++ % freed_.size()] = number;
  remove_from_index(place);
}

// A step ends when a place comes a second time.
void TensorTable::count_step(std::uint32_t site) {
  if (site == 0) return;
  if (step_of_site_[site] == step_) ++step_;
  step_of_site_[site] = step_;
}

std::size_t TensorTable::place_of(std::uint64_t address) {
  std::size_t place = home_of(address);
  while (index_[place] != 0 && slot(index_[place]).address != address)
    place = (place + 1) & (index_.size() - 1);
  return place;
}

// Entries that had to pass this place move up, or a search would stop short of them.
void TensorTable::remove_from_index(std::size_t place) {
  const std::size_t mask = index_.size() - 1;
  for (std::size_t next = (place + 1) & mask; index_[next] != 0; next = (next + 1) & mask) {
    const std::size_t home = home_of(slot(index_[next]).address);
    if (((next - home) & mask) >= ((next - place) & mask)) {
      index_[place] = index_[next];
      place = next;
    }
  }
  index_[place] = 0;
}

format::Tensor& TensorTable::slot(std::uint32_t number) {
  return ring_.entries<format::Tensor>(format::kTensors)[number - 1];
}

}  // namespace gpudiag::recorder
