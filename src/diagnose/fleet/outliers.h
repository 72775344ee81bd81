// What shows only beside other nodes: a GPU that is slower than its like, or a version that differs.
#pragma once

#include "model/node_digest.h"

namespace gpudiag {

// Warnings, each with its `host`.
std::vector<Finding> find_outliers(const std::vector<NodeDigest>& nodes);

}  // namespace gpudiag
