// Gathers the facts of this node. Those that need the driver come from a child process.
#pragma once

#include <chrono>
#include <string>

#include "base/files.h"
#include "gpudiag/basics.h"
#include "gpudiag/node.h"

namespace gpudiag {

struct NodeSurvey {
  Node node;
  std::string device;  // As the user chose it.
  Outcome probe;       // If the probe hung or died, `node` holds what it had said by then.
};

// Slurm's name for this node wins over the host name, since that is the one that a user drains.
std::string host_name();

// Starts a context on the GPU that `device` names, if it names one. `scratch` takes the probe's output.
NodeSurvey survey_node(const std::string& device, std::chrono::milliseconds deadline,
                       const fs::path& scratch);

// The value of CUDA_VISIBLE_DEVICES that leaves a child only `gpu`. A UUID would not do for a MIG instance.
std::string visible_devices_for(const Node& node, const Gpu& gpu);

}  // namespace gpudiag
