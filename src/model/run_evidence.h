// What one `gpudiag run` planned, and what its programs left.
#pragma once

#include <filesystem>

#include "gpudiag/evidence.h"
#include "knowledge/case_table.h"
#include "model/node_evidence.h"
#include "model/toolchain.h"

namespace gpudiag {

inline constexpr const char* kNoSanitizer =
    "compute-sanitizer was not found; put the CUDA Toolkit's `bin` on the PATH, set CUDA_HOME, or "
    "install the package `cuda-sanitizer-api` with conda";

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
  bool lacks_sanitizer = false;

  // Empty for a case that is to run. One that is skipped leaves the verdict alone.
  [[nodiscard]] std::string why_skipped(const Case& each) const {
    if (each.sanitize && lacks_sanitizer) return kNoSanitizer;
    return each.why_of_no_use_on(survey.node);
  }
};

inline std::filesystem::path variant_folder(const Case& each, const Variant& variant) {
  return std::filesystem::path(each.name) / variant.name;
}

struct VariantEvidence : ProcessEvidence {
  std::optional<LogEvidence> sanitizer;
};

// For each of a case's variants, its evidence, or nothing if it never ran.
using CaseEvidence = std::vector<std::optional<VariantEvidence>>;

struct RunEvidence {
  Manifest manifest;
  std::vector<CaseEvidence> cases;  // One for each of the manifest's,
  std::vector<TrialOutput> trials;  // and for each of its compilers.
};

}  // namespace gpudiag
