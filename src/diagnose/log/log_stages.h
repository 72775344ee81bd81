// The stages that bring logs into a diagnosis.
#pragma once

#include "model/diagnosis.h"

namespace gpudiag {

// What a program printed under `exec`.
void add_own_output(const Evidence& evidence, Diagnosis& diagnosis);

// The logs among the inputs.
void add_logs(const Evidence& evidence, Diagnosis& diagnosis);

}  // namespace gpudiag
