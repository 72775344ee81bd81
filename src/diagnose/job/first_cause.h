// From many processes to one answer: which failed first, which only followed, and which were not seen.
#pragma once

#include "model/diagnosis.h"

namespace gpudiag {

// The stage.
void find_first_causes(const Evidence& evidence, Diagnosis& diagnosis);

}  // namespace gpudiag
