// Sets the sizes that cuBLAS was given for a matrix product against the memory that holds each matrix.
#pragma once

#include <vector>

#include "gpudiag/evidence.h"

namespace gpudiag {

// Where the finding is of an illegal address in such a product, and a matrix does not fit, that is its cause.
void blame_the_product(const ProcessEvidence& evidence, const Recording& recording, Finding& finding);

// Those that `--guard` caught at the call, and that raised no fault.
std::vector<Finding> find_overrunning_products(const ProcessEvidence& evidence, const Recording& recording);

}  // namespace gpudiag
