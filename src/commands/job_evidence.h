// Reads the folder of an `exec` as the pipeline takes it.
#pragma once

#include "collect/watch/collector.h"

namespace gpudiag {

// What a collector needs of the diagnosis.
ProcessRules process_rules();

// Also for a job that is still running, or whose gpudiag was killed.
Result<JobEvidence> read_job_evidence(const fs::path& folder);

JobEvidence lone_process(ProcessEvidence evidence);

}  // namespace gpudiag
