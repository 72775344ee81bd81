// Runs an unmodified program under observation, and leaves its evidence in a folder.
#pragma once

#include "collect/child/supervisor.h"

namespace gpudiag {

// Of `child`, the output files are set here. An error means that the folder could not be written.
Result<Outcome> run_observed(Child child, Mode mode, const fs::path& folder);

}  // namespace gpudiag
