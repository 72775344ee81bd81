// A launch of a Python program, in its author's terms.
#pragma once

#include <span>

#include "gpudiag/evidence.h"

namespace gpudiag {

// Its whole stack, its test or its cell, and the forward operation of a backward pass.
void add_python_facts(const ProcessEvidence& evidence, const Launch& launch, Kernel& kernel);

// Nothing for a kernel that the user wrote.
std::optional<Operation> operation_of(const ProcessEvidence& evidence, const Kernel& kernel);

// What all of these launches are part of, as the turns of a loop are, or an operation and its backward pass.
std::optional<Operation> shared_operation(const ProcessEvidence& evidence,
                                          std::span<const Launch* const> launches);

// How to get the kernel's source lines, in the words of what compiled it.
std::string advice_on_line_info(const Finding& finding);

}  // namespace gpudiag
