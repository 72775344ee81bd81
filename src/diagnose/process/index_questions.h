// Which of a faulted launch's arrays may hold the index that made it fail, and what range each must lie in.
#pragma once

#include "gpudiag/evidence.h"
#include "model/guilty_launch.h"

namespace gpudiag {

// Nothing where there is no fault, or the evidence leaves several kernels.
std::optional<GuiltyLaunch> guilty_launch(const ProcessEvidence& evidence);

// None has its answer yet.
std::vector<IndexSurvey> index_questions(const ProcessEvidence& evidence);

}  // namespace gpudiag
