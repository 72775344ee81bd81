// What compute-sanitizer wrote, when gpudiag ran a program under it.
#pragma once

#include "base/files.h"
#include "model/log_evidence.h"

namespace gpudiag {

// Joined to what the program printed. A log that has no summary leaves a gap.
LogEvidence read_sanitizer_log(const fs::path& log, std::optional<LogEvidence> output = {});

}  // namespace gpudiag
