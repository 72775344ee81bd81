// Rules for failures with no fault: a refused launch, a lack of memory, a driver that would not start.
// Programs expect and handle many errors, so most of this is about which ones count.
#pragma once

#include <optional>
#include <vector>

#include "gpudiag/evidence.h"
#include "gpudiag/finding.h"

namespace gpudiag {

std::vector<Finding> find_refusals(const ProcessEvidence& evidence);

// A request for memory that was refused and never granted, in a process that then failed. One that went on
// using the GPU may have handled the error, or only tidied up on its way out.
std::optional<Finding> find_unmet_shortage(const ProcessEvidence& evidence);

}  // namespace gpudiag
