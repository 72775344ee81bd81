// Rules for failures that raise no error, and show only against what the program expected.
#pragma once

#include <optional>

#include "gpudiag/evidence.h"
#include "gpudiag/finding.h"

namespace gpudiag {

std::optional<Finding> find_wrong_values(const ProcessEvidence& evidence, const ValueCheck& check);
std::optional<Finding> find_lost_lines(const ProcessEvidence& evidence, const LineCheck& check);

// For a program that did not say which lines it expected.
std::optional<Finding> find_full_flush(const ProcessEvidence& evidence);

}  // namespace gpudiag
