// What the jobs mean for the verdict.
#pragma once

#include "model/diagnosis.h"

namespace gpudiag {

// The stage. Their findings become claims, and a job that ended badly or was not all seen leaves a doubt.
void claim_job_findings(const Evidence& evidence, Diagnosis& diagnosis);

}  // namespace gpudiag
