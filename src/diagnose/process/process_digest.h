// What one process adds to its job: its findings, and what became of it.
#pragma once

#include "model/job_evidence.h"

namespace gpudiag {

// `folder` goes before the names of its files.
ProcessDigest digest_of_process(const ProcessEvidence& evidence, const std::string& folder);

// Leaves the process only its digest.
void condense(JobProcess& process);

}  // namespace gpudiag
