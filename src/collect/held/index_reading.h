// Counts the indices that are out of range in a held process's memory. Only one of them is kept.
#pragma once

#include "collect/held/held_process.h"
#include "gpudiag/evidence.h"

namespace gpudiag {

// Sets `witnessed.indices` where the answers single one of `questions` out, or else says why none was read.
void survey_indices(HeldProcess& process, std::vector<IndexSurvey> questions, Witnessed& witnessed);

}  // namespace gpudiag
