#include "read/capture/found_captures.h"

#include <algorithm>

#include "base/words.h"

namespace gpudiag {
namespace {

// Ansible prints each answer twice: as one text, and as a list of its lines.
bool is_a_copy(const Capture& capture, const Capture& first) {
  return capture.host == first.host && capture.answerer == first.answerer && capture.title.empty() &&
         capture.time == first.time && capture.nvml.readings == first.nvml.readings;
}

// A query of only some sections says nothing of the others.
bool has_all_readings_of(const Capture& capture, const Capture& earlier) {
  return std::ranges::all_of(earlier.nvml.readings, [&](const auto& reading) {
    return capture.nvml.readings.contains(reading.first);
  });
}

// As `nvidia-smi -q --loop` gives them.
bool takes_the_place_of(const Capture& capture, const Capture& earlier) {
  return earlier.host == capture.host && earlier.answerer == capture.answerer &&
         earlier.title == capture.title && earlier.time < capture.time &&
         have_the_same_gpus(earlier, capture) && has_all_readings_of(capture, earlier);
}

}  // namespace

void FoundCaptures::add(Capture capture, std::optional<std::size_t>& place) {
  if (!all_.empty() && is_a_copy(capture, all_.back())) return;
  if (place && takes_the_place_of(capture, all_.at(*place))) {
    all_.at(*place) = std::move(capture);
  } else if (all_.size() < kMost) {
    place = all_.size();
    all_.push_back(std::move(capture));
  } else {
    all_.back().gap = "the file holds more captures than the limit of " + words::number(kMost);
  }
}

std::vector<Capture> FoundCaptures::take(bool titles_are_hosts) {
  for (Capture& capture : all_) {
    if (titles_are_hosts && capture.answerer.empty()) capture.answerer = capture.title;
  }
  // Beside a whole capture, a header that nothing sets apart is of the same node.
  if (std::ranges::any_of(all_, &Capture::has_health))
    std::erase_if(all_, [](const Capture& capture) { return !capture.has_health && !capture.is_named(); });
  return std::move(all_);
}

}  // namespace gpudiag
