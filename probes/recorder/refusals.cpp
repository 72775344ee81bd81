#include "recorder/refusals.h"

#include <algorithm>

namespace gpudiag::recorder {

void Refusals::add(const format::Event& failed) {
  open_ = true;
  const auto refusals = in_use();
  const auto same = std::ranges::find_if(refusals, [&](const format::Event& earlier) {
    return earlier.call == failed.call && earlier.kernel == failed.kernel && earlier.frames == failed.frames;
  });
  if (same == refusals.end()) {
    ring_.push(format::kRefusals, failed);
    return;
  }
  const std::uint64_t sequence = same->sequence;
  *same = failed;
  same->sequence = sequence;
}

void Refusals::mark_retried(format::EventKind kind, format::TextRef kernel, const format::Frames& site) {
  open_ = false;
  for (format::Event& refusal : in_use()) {
    if ((refusal.flags & format::kRetried) != 0 || refusal.kind == format::EventKind::kCall) continue;
    if (refusal.kind == kind && ((kernel != 0 && refusal.kernel == kernel) || refusal.frames == site)) {
      refusal.flags |= format::kRetried;
    } else {
      open_ = true;
    }
  }
}

std::span<format::Event> Refusals::in_use() {
  const auto all = ring_.entries<format::Event>(format::kRefusals);
  return all.first(std::min<std::size_t>(all.size(), ring_.section(format::kRefusals).count));
}

}  // namespace gpudiag::recorder
