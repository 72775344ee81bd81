// Loads the GPUs that may be loaded: each in a process of its own, all at once, while NVML watches.
#pragma once

#include "gpudiag/commands.h"
#include "read/stored/check_folder.h"

namespace gpudiag {

// What the command lends of the rules.
struct LoadRules {
  std::function<std::optional<std::string>(const ProcessEvidence&)> problem_of_case;
};

// Of the `loads` in `evidence`, those that are not skipped.
void run_load(const CheckOptions& options, const LoadRules& rules, const fs::path& scratch,
              CheckEvidence& evidence);

}  // namespace gpudiag
