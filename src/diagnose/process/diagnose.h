// From one process's evidence to findings. The rules are pure functions, and know nothing of the cases.
#pragma once

#include <span>
#include <vector>

#include "gpudiag/evidence.h"
#include "gpudiag/report.h"

namespace gpudiag {

// The root cause comes first.
std::vector<Finding> diagnose(const ProcessEvidence& evidence);

// The verdict that rests on the root cause.
Verdict verdict_from(const Finding& root, Status status);

// The same with the status that the finding itself calls for, and its rank.
Verdict verdict_on(const Finding& root);

}  // namespace gpudiag
