// `gpudiag run DIR`: launches a capture again, each time in a new process.
#pragma once

#include "gpudiag/commands.h"

namespace gpudiag {

Result<Report> run_capture(const std::filesystem::path& folder, const RunOptions& options);

}  // namespace gpudiag
