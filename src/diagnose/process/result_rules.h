// Rules for failures that raise no error, and show only against what the program expected.
#pragma once

#include <optional>

#include "gpudiag/evidence.h"
#include "gpudiag/finding.h"

namespace gpudiag {

std::optional<Finding> judge_values(const ProcessEvidence& evidence, const ValueCheck& check);
std::optional<Finding> judge_lines(const ProcessEvidence& evidence, const LineCheck& check);

// For a program that did not say which lines it expected.
std::optional<Finding> judge_full_flush(const ProcessEvidence& evidence);

}  // namespace gpudiag
