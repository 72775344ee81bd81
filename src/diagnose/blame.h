// Whose problem a failure is. A rule gives the blame that the failure itself suggests, other stages add
// signs, and one stage then settles it.
#pragma once

#include "model/diagnosis.h"

namespace gpudiag {

// It takes the place of a sign of the same kind.
void add_sign(Finding& finding, Sign::Kind kind, std::string note);

// Whether a sign points to the GPU that the failure was on.
bool gpu_is_in_doubt(const Finding& finding);

// The GPU itself is unwell, whatever ran on it.
bool is_the_gpus_own(const Finding& finding);

// Whether this finding of a job or a log takes its node out of service.
bool needs_repair(const Finding& finding);

// The stage. A sign that points to the GPU overrules all that clear it, and those that stand become notes.
void resolve_blame(const Evidence& evidence, Diagnosis& diagnosis);

// The latest that it came or can have come, in UTC. Empty where that is not known.
std::string last_seen(const Finding& finding);

}  // namespace gpudiag
