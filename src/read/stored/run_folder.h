// The evidence of a whole `gpudiag run`: run.json, and a process folder CASE/VARIANT for each process.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "model/run_evidence.h"

namespace gpudiag {

Result<> write_manifest(const fs::path& folder, const Manifest& manifest);
Result<Manifest> read_manifest(const fs::path& folder);

RunEvidence read_run_evidence(const fs::path& folder, Manifest manifest);

}  // namespace gpudiag
