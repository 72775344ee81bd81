// What became of a captured launch each time, gathered for each GPU.
#pragma once

#include <set>

#include "model/launch_capture.h"

namespace gpudiag {

struct GpuResults {
  Gpu gpu;
  std::size_t times = 0;
  std::size_t as_recorded = 0;           // The recorded failure came back so often.
  std::size_t clean = 0;                 // And so often nothing failed.
  std::optional<Finding> same_failure;   // The first time that it came back.
  std::vector<Finding> other_failures;   // Of the first time that there were any.
  std::set<std::string> results;         // The digests of the clean launches.
  std::optional<std::string> no_answer;  // Why it could not be launched, or was cut short.
  bool was_refused = false;              // It was never launched.
  double seconds = 0;

  [[nodiscard]] std::size_t failed() const { return times - clean; }
};

// Of a failure that came back: neither a dump nor an assert's text shows that it is at the same place.
bool is_matched_by_its_error_alone(const Finding& recorded, const Finding& now);

std::vector<GpuResults> results_by_gpu(const RelaunchEvidence& evidence);

}  // namespace gpudiag
