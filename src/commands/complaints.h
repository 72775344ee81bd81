// Where nvidia-smi fails, it leaves its complaint in the place of a capture. Elsewhere the same words are
// only a line of a log, which a script may have printed long ago and got over.
#pragma once

#include <span>

#include "model/capture.h"
#include "model/log_evidence.h"

namespace gpudiag {

// Makes each complaint of the first kind a failure of its host's. Returns whether there was one.
bool place_complaints(std::span<const Capture> captures, LogEvidence& log);

}  // namespace gpudiag
