// Which parts belong to one job.
#pragma once

#include "model/diagnosis.h"

namespace gpudiag {

// The stage. Parts go together by the scheduler's name for the job. Without one, ranks belong together until
// a rank comes again, and a program with no ranks is a job of its own. It also settles whether the report is
// a fleet's; if not, dumps, recordings and other reports go with the one job.
void join_jobs(const Evidence& evidence, Diagnosis& diagnosis);

// Empty if the part does not say.
std::string host_of(const JobAccount& part);

}  // namespace gpudiag
