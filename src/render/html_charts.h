// The pictures of a hang and of a GPU that is full. Each is empty where the finding has nothing for it.
#pragma once

#include "gpudiag/finding.h"

namespace gpudiag {

// Ranks against their last collectives.
std::string ranks_figure(const Finding& finding);
// Memory over time, by the line that made it.
std::string usage_figure(const Finding& finding);

}  // namespace gpudiag
