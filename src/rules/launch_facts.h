// A recorded launch or call, in the terms of a report.
#pragma once

#include <span>
#include <string>

#include "gpudiag/evidence.h"
#include "gpudiag/finding.h"

namespace gpudiag {

// The source lines of a recorded stack, as far as they are known.
Stack source_of(const ProcessEvidence& evidence, const ReturnAddresses& site);

// Sets the finding's `kernel` when `launches` is one and `settled`, and its `candidates` otherwise.
void name_launches(const ProcessEvidence& evidence, const Recording& recording,
                   std::span<const Launch* const> launches, bool settled, Finding& finding);

// The subject of a message: "kernel `saxpy`", "a kernel of a CUDA graph", "a kernel".
std::string kernel_subject(const Finding& finding);

}  // namespace gpudiag
