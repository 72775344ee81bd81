// What the failures of many jobs, and the checks of their nodes, show together.
#pragma once

#include "model/diagnosis.h"

namespace gpudiag {

// The stage. It adds signs to the jobs' findings, and a finding for a GPU on which different programs fail.
void compare_across_jobs(const Evidence& evidence, Diagnosis& diagnosis);

// The same only for faults at one place in one program. Empty where the place is not known.
std::string site_in(const JobAccount& job, const Finding& finding);

}  // namespace gpudiag
