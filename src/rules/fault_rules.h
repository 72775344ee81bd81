// Rules for what a recording shows: a fault, a kernel that never finished, a call that ended the program.
#pragma once

#include <optional>

#include "gpudiag/evidence.h"
#include "gpudiag/finding.h"

namespace gpudiag {

std::optional<Finding> judge_recording(const ProcessEvidence& evidence, const Recording& recording);

}  // namespace gpudiag
