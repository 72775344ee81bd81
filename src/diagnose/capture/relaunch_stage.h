// Did a captured launch do again what it had done, and on which GPUs?
#pragma once

#include "model/diagnosis.h"

namespace gpudiag {

// The stage for the evidence of `gpudiag run DIR`.
void compare_relaunches(const Evidence& evidence, Diagnosis& diagnosis);

}  // namespace gpudiag
