// Runs an unmodified program with the recorder injected, and leaves its evidence in a folder.
#pragma once

#include "supervisor/supervisor.h"

namespace gpudiag {

// Of `child`, the output files are set here. An error means that the folder could not be written.
Result<Outcome> run_observed(Child child, const fs::path& folder);

}  // namespace gpudiag
