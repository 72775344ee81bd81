// The report of an `exec`, made from its evidence alone. A live run and `explain` both end here.
#pragma once

#include <vector>

#include "read/stored/job_folder.h"

namespace gpudiag {

// One process's part of a report: its entry in `processes`, its findings, and its evidence.
Report report_process_evidence(const ProcessEvidence& evidence, const fs::path& name);
Report report_process_folder(const fs::path& folder);

Report report_job(const fs::path& folder, const Job& job, std::vector<Report> parts);

// Also for a job that is still running, or whose gpudiag was killed.
Result<Report> explain_job(const fs::path& folder);

}  // namespace gpudiag
