#include "recorder/tensor_table.h"

namespace gpudiag::recorder {
namespace {

// More than are freed while a fault is on its way to the host, and few enough to stay in the cache.
constexpr std::uint64_t kFreedKept = 4096;

}  // namespace

void TensorTable::add(format::Tensor entry, bool may_begin_a_step) {
  if (freed_.empty()) {
    freed_.resize(ring_.section(format::kTensors).capacity);
    step_of_site_.resize(ring_.section(format::kSites).capacity + 1);
  }
  free(entry.address);  // It may have been freed by a way that we do not see.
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
  if (number == 0) {
    ring_.note(format::kTensorsOverflowed);
  } else {
    live_.put(entry.address, number);
  }
}

void TensorTable::free(std::uint64_t address) {
  const std::uint32_t* live = live_.find(address);
  if (live == nullptr) return;
  const std::uint32_t number = *live;
  slot(number).launches_before_free = ring_.header().launches;
  slot(number).freed = 1;
  freed_[ever_freed_++ % freed_.size()] = number;
  live_.erase(address);
}

// A step ends when a place comes a second time.
void TensorTable::count_step(std::uint32_t site) {
  if (site == 0) return;
  if (step_of_site_[site] == step_) ++step_;
  step_of_site_[site] = step_;
}

format::Tensor& TensorTable::slot(std::uint32_t number) {
  return ring_.entries<format::Tensor>(format::kTensors)[number - 1];
}

}  // namespace gpudiag::recorder
