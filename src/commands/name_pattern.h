// Paths with %h, %r, %p and %j in them, so that the processes of a job can share a folder.
#pragma once

#include <string_view>

#include "base/files.h"

namespace gpudiag {

// The scheduler's or the launcher's name for this job and its step. Empty where there is none.
std::string job_name();

// Host, rank, gpudiag's process id and job; 0 where a launcher gives no rank or job. %% is a percent sign.
Result<fs::path> expand_pattern(std::string_view pattern);

}  // namespace gpudiag
