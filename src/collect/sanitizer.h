// Puts a program under NVIDIA's compute-sanitizer.
#pragma once

#include "base/files.h"
#include "collect/child/spawn.h"
#include "gpudiag/commands.h"

namespace gpudiag {

// compute-sanitizer's own name for it, such as "racecheck".
std::string sanitizer_tool(Sanitize check);

// The error says how to get it.
Result<std::string> find_sanitizer();

// The words that go before the program's own.
Result<std::vector<std::string>> sanitizer_command(Sanitize check, const fs::path& log);

}  // namespace gpudiag
