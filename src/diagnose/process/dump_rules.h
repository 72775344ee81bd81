// Rules for a GPU core dump: the kind of fault, its line, its thread, its address and its likely cause.
#pragma once

#include "gpudiag/evidence.h"
#include "gpudiag/finding.h"

namespace gpudiag {

// `evidence` must have a dump. Its recording, if it has one, adds the launch and the allocations.
Finding finding_from_dump(const ProcessEvidence& evidence);

}  // namespace gpudiag
