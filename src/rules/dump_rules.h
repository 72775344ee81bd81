// Rules for a GPU core dump: the kind of fault, its line, its thread, its address and its likely cause.
#pragma once

#include "gpudiag/evidence.h"
#include "gpudiag/finding.h"

namespace gpudiag {

Finding judge_dump(const Dump& dump);

// One finding for a failure that happened twice: traced, where `attributed` names the launch, and dumped.
// The caller has checked that both are of one kernel and shape. Addresses are those of the dump.
Finding judge_twin_runs(const ProcessEvidence& traced, const Finding& attributed, const Dump& dump);

}  // namespace gpudiag
