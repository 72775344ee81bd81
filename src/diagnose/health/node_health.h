// From a node's evidence to its checks, their findings, and a verdict.
#pragma once

#include "gpudiag/report.h"
#include "read/stored/check_folder.h"

namespace gpudiag {

// A live check and `explain` both end here.
Report report_check(const CheckEvidence& evidence);

// For `run` and `exec`: adds the passive checks to `report`, and lets those of the GPUs that were `used` (by
// UUID) bear on who is to blame.
void weigh_health(const NodeSurvey& survey, const std::vector<std::string>& used, Report& report);

// fail, then warn, then unknown, then pass, then skipped.
Status worse_of(Status one, Status other);

}  // namespace gpudiag
