// A folder that many `gpudiag exec` of one job wrote to: their evidence, their reports, or both.
#pragma once

#include "base/files.h"
#include "gpudiag/report.h"

namespace gpudiag {

// A part that cannot be read is named in the report, and does not stop the rest.
Result<Report> explain_job_parts(const fs::path& folder);

}  // namespace gpudiag
