// Why a GPU had no room for a request, and who held its memory.
#pragma once

#include "gpudiag/evidence.h"

namespace gpudiag {

// Gives an `out-of-memory` finding its cause, its cure, and the lines that hold the memory.
void explain_shortage(const ProcessEvidence& evidence, const Shortage& shortage, Finding& finding);

}  // namespace gpudiag
