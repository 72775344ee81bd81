// Did each case do what it is known to do?
#pragma once

#include "model/diagnosis.h"

namespace gpudiag {

// The stage for the evidence of `gpudiag run`.
void compare_cases(const Evidence& evidence, Diagnosis& diagnosis);

}  // namespace gpudiag
