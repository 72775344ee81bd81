// What a job has left while it is still running, or after its gpudiag was killed.
#pragma once

#include "collect/watch/collector.h"

namespace gpudiag {

// Takes in the rings and the dumps that the job's own gpudiag never got to, and changes none of its files.
std::vector<JobProcess> collect_leftovers(const fs::path& folder, Job& job, const ProcessRules& rules);

}  // namespace gpudiag
