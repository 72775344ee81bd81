// What an answer of NCCL's RAS service says of a hang. It has counts, but no sizes and no lines.
#pragma once

#include "gpudiag/finding.h"
#include "model/collectives.h"

namespace gpudiag {

// The last of `answers` counts. Ranks of a healthy job differ for a moment too, so that is `inconclusive`
// unless the answer before was the same.
std::optional<Finding> ras_finding(const std::vector<RasAnswer>& answers);

}  // namespace gpudiag
