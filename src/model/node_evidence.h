// What was learnt of a node by asking its driver and loading its GPUs.
#pragma once

#include <algorithm>

#include "gpudiag/health.h"
#include "gpudiag/node.h"
#include "knowledge/health_limits.h"
#include "model/readings.h"

namespace gpudiag {

struct KernelLog {
  std::string problem;  // Why it could not be read. That is not the same as a clean log.
  std::vector<std::string> lines;
};

// What the passive checks judge.
struct PassiveEvidence {
  std::vector<int> stuck;  // Probes of earlier runs. With any, no new one was started.
  ProbeRun nvml;
  std::map<std::string, std::string>
      device_files;  // Each one's path, and why it cannot be opened or nothing.
  KernelLog kernel_log;
  double uptime_seconds = 0;
  std::optional<ProbeRun> host;  // Only `check` reads the host.
};

struct NodeSurvey {
  Node node;
  std::string device;  // As the user chose it.
  Outcome probe;       // If the probe hung or died, `node` holds what it had said by then.
  std::optional<PassiveEvidence> passive;
};

struct CheckPlan {
  Level level = Level::passive;
  std::vector<std::string> checks;
  std::vector<std::string> required;
  std::optional<int> expect_gpus;
  bool strict = false;
  Limits limits;
  std::vector<std::string> only;  // Those that were asked for by name.
  std::optional<int> expect_ports;

  [[nodiscard]] bool has(std::string_view check) const { return std::ranges::count(checks, check) != 0; }
};

struct GpuLoad {
  int gpu = 0;
  std::string skipped;  // Why it was not loaded.
  bool shared = false;  // Others were using it.
  ProbeRun run;
  std::map<std::string, std::string> cases;  // Each that ran, and what was wrong with it or nothing.
};

// All that one `gpudiag check` asked for and gathered, or what a capture has of that.
struct CheckEvidence {
  std::string time;
  double seconds = 0;
  bool interrupted = false;
  CheckPlan plan;
  NodeSurvey survey;
  std::vector<GpuLoad> loads;
  ProbeRun watch;         // NVML, during the load.
  std::vector<Xid> xids;  // Likewise.
  std::vector<int> ring;  // The GPUs that copied to each other.
  ProbeRun peers;
  std::optional<ProbeRun> later_watch;  // NVML, during those copies and the cases.
  bool is_capture = false;
  std::string capture_gap;  // What a capture lacks of its node.
  bool capture_lacks_numbers = false;
};

}  // namespace gpudiag
