// From many processes to one answer: which failed first, which only followed, and which were not seen.
#pragma once

#include "gpudiag/report.h"

namespace gpudiag {

// Adds the processes, findings, Xids and evidence of `part`, which may be of another node of the job.
void merge_into(Report& report, Report part);

// Orders the findings, groups the other processes under the first, and gives the verdict. It may be applied
// again to a merger of its own results.
void judge_job(Report& report);

}  // namespace gpudiag
