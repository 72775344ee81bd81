// Gathers the facts of this node. Those that need the driver come from a child process.
#pragma once

#include <chrono>
#include <string>

#include "base/files.h"
#include "collect/node/kernel_log.h"
#include "gpudiag/basics.h"
#include "gpudiag/node.h"
#include "model/readings.h"

namespace gpudiag {

// What the passive checks judge.
struct PassiveEvidence {
  std::vector<int> stuck;  // Probes of earlier runs. With any, no new one was started.
  ProbeRun nvml;
  std::map<std::string, std::string>
      device_files;  // Each one's path, and why it cannot be opened or nothing.
  KernelLog kernel_log;
  double uptime_seconds = 0;
};

struct NodeSurvey {
  Node node;
  std::string device;  // As the user chose it.
  Outcome probe;       // If the probe hung or died, `node` holds what it had said by then.
  std::optional<PassiveEvidence> passive;
};

struct SurveyOptions {
  std::string device = "none";  // A context is started on the GPU that it names, if it names one.
  std::chrono::milliseconds deadline{};
  // Starting CUDA takes seconds on a node with many GPUs. Without it, `node` lists them only where
  // CUDA_VISIBLE_DEVICES is set, whose meaning CUDA alone knows.
  bool start_cuda = true;
  fs::path kernel_log;
  double xid_seconds = 2 * 3600;
};

// GPUDIAG_HOST and then Slurm's name for this node win over the host name, since that is what a user drains.
std::string host_name();

// `scratch` takes the probes' output.
NodeSurvey survey_node(const SurveyOptions& options, const fs::path& scratch);

// Adds the GPUs that NVML knows and CUDA did not list, unless CUDA_VISIBLE_DEVICES has hidden them.
void add_unlisted_gpus(NodeSurvey& survey);

// The value of CUDA_VISIBLE_DEVICES that leaves a child only `gpu`. A UUID would not do for a MIG instance.
std::string visible_devices_for(const Node& node, const Gpu& gpu);

}  // namespace gpudiag
