// Puts a program under NVIDIA's compute-sanitizer, and reads what that found.
#pragma once

#include "base/files.h"
#include "collect/child/spawn.h"
#include "gpudiag/commands.h"
#include "model/log_evidence.h"

namespace gpudiag {

// compute-sanitizer's own name for it, such as "racecheck".
std::string sanitizer_tool(Sanitize check);

// The words that go before the program's own. The error says how to get compute-sanitizer.
Result<std::vector<std::string>> sanitizer_command(Sanitize check, const fs::path& log);

// A pool hides its arrays' ends, and that they are new. This turns the pools off where that matters.
EnvironmentChanges sanitizer_environment(Sanitize check);

// Joined to what the program printed. A log that has no summary leaves a gap.
LogEvidence with_sanitizer_log(const fs::path& log, std::optional<LogEvidence> output);

}  // namespace gpudiag
