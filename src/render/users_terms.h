// How a finding is put to a person. JSON keeps the kernel's own terms.
#pragma once

#include "gpudiag/report.h"

namespace gpudiag {

// The message, with the operation in place of a framework's kernel, and with an assert's condition.
std::string headline_of(const Finding& finding);

// A kernel's name without its parameters, and shortened if it is long.
std::string short_kernel_name(const std::string& signature);

// A launcher calls even a process that runs alone rank 0.
bool is_of_a_lone_process(const Report& report);

// "3 (`count`): int 77, ...". Empty for an argument that the user never passed.
std::string argument_text(const Argument& argument, std::size_t number);

}  // namespace gpudiag
