// The report of a run, made from its evidence alone. A live run, a replay and `explain` all end here.
#pragma once

#include "gpudiag/report.h"
#include "read/stored/run_folder.h"

namespace gpudiag {

Report report_run(const fs::path& folder, const Manifest& manifest);

}  // namespace gpudiag
