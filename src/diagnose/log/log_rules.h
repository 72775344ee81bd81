// From the errors in logs to findings.
#pragma once

#include <functional>
#include "gpudiag/report.h"
#include "model/log_evidence.h"

namespace gpudiag {

// Adds what `logs` show to the findings that `report` has, and gives it the verdict of a new root cause.
// `adopt` may change a finding that only the logs show, or refuse it.
void weigh_logs(
    const LogEvidence& logs, Report& report,
    const std::function<bool(Finding&)>& adopt = [](Finding& /*finding*/) { return true; });

// The verdict on logs in which nothing was found.
Verdict clean_log_verdict(const LogEvidence& logs);

}  // namespace gpudiag
