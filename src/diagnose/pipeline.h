// The one way from evidence to a report.
#pragma once

#include "model/evidence.h"

namespace gpudiag {

// It reads no file and no clock, so the same evidence always gives the same report. The caller adds
// `command`.
Report diagnose(const Evidence& evidence);

}  // namespace gpudiag
