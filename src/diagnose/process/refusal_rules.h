// Rules for failures with no fault: a refused launch, a lack of memory, a driver that would not start.
// Programs expect and handle many errors, so most of this is about which ones count.
#pragma once

#include <vector>

#include "gpudiag/evidence.h"
#include "gpudiag/finding.h"

namespace gpudiag {

std::vector<Finding> find_refusals(const ProcessEvidence& evidence);

}  // namespace gpudiag
