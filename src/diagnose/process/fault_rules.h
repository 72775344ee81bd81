// Rules for what a recording shows: a fault, or a kernel that never finished.
#pragma once

#include <optional>

#include "gpudiag/evidence.h"
#include "gpudiag/finding.h"

namespace gpudiag {

std::optional<Finding> find_recorded_fault(const ProcessEvidence& evidence, const Recording& recording);
std::optional<Finding> find_unfinished_launch(const ProcessEvidence& evidence, const Recording& recording);

// For a process whose dump was written, and cannot be read.
Finding finding_for_lost_dump(const ProcessEvidence& evidence);

// A failed call in the terms of a report, and in words: "a 160,000-byte copy to the host (`cuMemcpyDtoH`,
// saxpy.cu:50)".
SurfacedAt describe_call(const ProcessEvidence& evidence, const Call& call);
std::string call_text(const SurfacedAt& call);

inline double seconds_of(const Call& call) { return static_cast<double>(call.time_unix_ns) / 1e9; }

}  // namespace gpudiag
