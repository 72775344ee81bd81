// Rules for failures with no fault: a refused launch, a lack of memory, a driver that would not start.
// Programs expect and handle many errors, so most of this is about which ones count.
#pragma once

#include <optional>
#include <vector>

#include "gpudiag/evidence.h"
#include "gpudiag/finding.h"

namespace gpudiag {

std::vector<Finding> find_refusals(const ProcessEvidence& evidence);

// Of the last request for memory that was refused, unless it was granted after all. The process may have
// handled the error, passed it to its parent, or only tidied up on its way out. It is a warning where it got
// over it.
std::optional<Finding> account_of_shortage(const ProcessEvidence& evidence);

}  // namespace gpudiag
