// Is this node fit for work?
#pragma once

#include "model/diagnosis.h"

namespace gpudiag {

// The stage for the evidence of `gpudiag check`.
void run_checks(const Evidence& evidence, Diagnosis& diagnosis);

}  // namespace gpudiag
