// Loads the GPUs that may be loaded: each in a process of its own, all at once, while NVML watches.
#pragma once

#include "gpudiag/commands.h"
#include "read/stored/check_folder.h"

namespace gpudiag {

void run_load(const CheckOptions& options, const fs::path& scratch, CheckEvidence& evidence);

}  // namespace gpudiag
