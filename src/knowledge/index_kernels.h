// What PyTorch's index, gather, scatter and loss kernels mean by their arguments.
#pragma once

#include "gpudiag/evidence.h"

namespace gpudiag {

// The arrays of indices that such a kernel was given, each with its range. None for another kernel, or for
// arguments that are laid out in a way that is not known. `signature` is demangled.
std::vector<IndexSurvey> indices_of_known_kernel(const std::string& signature, const Grid& grid);

}  // namespace gpudiag
