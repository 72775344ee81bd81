// The report on one process's evidence alone: a dump, a recording, or its folder.
#pragma once

#include "gpudiag/report.h"

namespace gpudiag {

Report report_process(const ProcessEvidence& evidence);

}  // namespace gpudiag
