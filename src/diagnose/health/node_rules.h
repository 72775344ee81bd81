// Can gpudiag's GPU programs run on this node?
#pragma once

#include <optional>

#include "model/node_evidence.h"

namespace gpudiag {

// What stands in the way, with its cure. Empty when a GPU was selected and is ready.
std::optional<Finding> node_obstacle(const NodeSurvey& survey);

// Why gpudiag's own kernels cannot run on `gpu`, though CUDA may be well.
std::optional<Finding> build_obstacle(const Node& node, const Gpu* gpu);

Finding stuck_finding(const std::vector<int>& stuck);

// For a program that failed without ever starting CUDA, though it tried to load the driver or asked its
// version.
std::optional<Finding> unstarted_driver(const Node& node, bool wanted, bool version_asked);

}  // namespace gpudiag
