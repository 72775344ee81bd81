// What `run` and `check` do before they start gpudiag's own GPU programs.
#pragma once

#include "base/files.h"
#include "collect/child/spawn.h"
#include "gpudiag/node.h"

namespace gpudiag {

// Never mixes two runs, and never overwrites.
Result<> prepare_new_folder(const fs::path& folder, const std::string& what);
inline Result<> prepare_evidence_folder(const fs::path& folder) {
  return prepare_new_folder(folder, "the evidence folder");
}

// Leaves a child only `gpu`.
EnvironmentChanges case_environment(const Node& node, const Gpu& gpu);

}  // namespace gpudiag
