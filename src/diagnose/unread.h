// `pass` is a claim, and evidence that was not read stands against it.
#pragma once

#include "model/diagnosis.h"

namespace gpudiag {

// The stage. It names all that was skipped, and leaves a clean result open where that might be evidence.
void account_for_unread(const Evidence& evidence, Diagnosis& diagnosis);

}  // namespace gpudiag
