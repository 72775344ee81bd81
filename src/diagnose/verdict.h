// What a finding means for the verdict, and the one place where a verdict is given.
#pragma once

#include "model/diagnosis.h"

namespace gpudiag {

// `warn` for a warning, `unknown` for what may be no failure, and otherwise `fail`.
Status status_of(const Finding& finding);

// It is about how the ranks fared together, and says itself which of them it means.
bool is_of_the_whole_job(const Finding& finding);

// With the status that the finding itself calls for.
Claim claim_of(Finding finding);

// The order in which statuses lead a report: fail, unknown, warn, pass. The lower comes first.
int precedence_of(Status status);

// For a node or a GPU, where what is known outweighs what is not: fail, warn, unknown, pass, skipped.
Status worse_of(Status one, Status other);

// Puts the root cause first, and gives the verdict.
Report conclude(Diagnosis diagnosis);

}  // namespace gpudiag
