// What `check` must decide while it is still collecting.
#pragma once

#include "gpudiag/evidence.h"
#include "model/node_evidence.h"

namespace gpudiag {

// One for each GPU, with the reason where it is not to be loaded.
std::vector<GpuLoad> plan_loads(const CheckEvidence& evidence, bool load_busy);

// What was wrong with a case's fixed variant, or an empty text. Nothing where that cannot be told.
std::optional<std::string> problem_of_case(const ProcessEvidence& evidence);

}  // namespace gpudiag
