// Gives one answer for a job's hang, from the best that there is: its recordings, Flight Recorder's dumps,
// the watchdog's lines, NCCL's RAS, and the ranks' stacks.
#pragma once

#include "model/diagnosis.h"

namespace gpudiag {

// The stage. It marks the processes that only waited, and leaves its finding for `find_first_causes` to
// place.
void explain_hangs(const Evidence& evidence, Diagnosis& diagnosis);

}  // namespace gpudiag
