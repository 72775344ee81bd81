// Finds the probes of earlier runs that were killed and are still there, whoever started them.
#pragma once

#include <vector>

namespace gpudiag {

// Such a process is stuck in the driver, and the next one would be too.
std::vector<int> stuck_probes();

}  // namespace gpudiag
