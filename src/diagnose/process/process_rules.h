// From one process's evidence to findings. The rules are pure functions, and know nothing of the cases.
#pragma once

#include <vector>

#include "gpudiag/evidence.h"
#include "gpudiag/finding.h"

namespace gpudiag {

// The root cause comes first.
std::vector<Finding> find_failures(const ProcessEvidence& evidence);

}  // namespace gpudiag
