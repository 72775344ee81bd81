// The evidence of a whole `gpudiag run`: run.json, and a process folder CASE/VARIANT for each process.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "collect/node/node_survey.h"
#include "gpudiag/evidence.h"
#include "knowledge/case_table.h"
#include "model/toolchain.h"

namespace gpudiag {

inline constexpr std::string_view kManifestFile = "run.json";

// It holds the cases as they were planned, answers included, so that old evidence is judged by the answers
// of the programs that made it.
struct Manifest {
  std::string tool_version;
  std::string time;
  bool replay = false;
  NodeSurvey survey;
  std::vector<Case> cases;
  std::optional<ToolchainTrials> toolchain;
};

Result<> write_manifest(const fs::path& folder, const Manifest& manifest);
Result<Manifest> read_manifest(const fs::path& folder);

inline fs::path variant_folder(const Case& each, const Variant& variant) {
  return fs::path(each.name) / variant.name;
}

// For each of a case's variants, its evidence, or nothing if it never ran.
using CaseEvidence = std::vector<std::optional<ProcessEvidence>>;
CaseEvidence read_case_evidence(const fs::path& folder, const Case& each);

}  // namespace gpudiag
