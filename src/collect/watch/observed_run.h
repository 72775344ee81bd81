// Watches one of gpudiag's own programs under a deadline, and leaves its evidence in a folder.
#pragma once

#include "collect/watch/collector.h"

namespace gpudiag {

struct ObservedChild {
  Child child;  // Its output files are set here.
  Mode mode = Mode::trace;
  fs::path folder;
  bool outlives_its_dump = false;
  std::optional<Sanitize> sanitize;   // In place of the `mode`. Its log goes into the folder.
  std::optional<ProcessRules> rules;  // With them, the indices behind a fault are read.
};

// All at once. An error means that a folder could not be written.
Result<std::vector<Outcome>> run_observed_all(std::vector<ObservedChild> programs);

Result<Outcome> run_observed(Child child, Mode mode, const fs::path& folder);

}  // namespace gpudiag
