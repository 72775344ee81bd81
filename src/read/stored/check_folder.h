// All that one `gpudiag check` asked for and gathered. Its report is made from this alone.
#pragma once

#include "collect/node/node_survey.h"
#include "gpudiag/health.h"
#include "knowledge/health_limits.h"

namespace gpudiag {

inline constexpr std::string_view kCheckFile = "check-evidence.json";

struct CheckPlan {
  Level level = Level::passive;
  std::vector<std::string> checks;
  std::vector<std::string> required;
  std::optional<int> expect_gpus;
  bool strict = false;
  Limits limits;
  std::vector<std::string> only;  // Those that were asked for by name.

  [[nodiscard]] bool has(std::string_view check) const;
};

struct GpuLoad {
  int gpu = 0;
  std::string skipped;  // Why it was not loaded.
  bool shared = false;  // Others were using it.
  ProbeRun run;
  std::map<std::string, std::string> cases;  // Each that ran, and what was wrong with it or nothing.
};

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
};

Result<> write_check_evidence(const fs::path& folder, const CheckEvidence& evidence);
Result<CheckEvidence> read_check_evidence(const fs::path& folder);

}  // namespace gpudiag
