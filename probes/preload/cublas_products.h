// Stands in front of cuBLAS's matrix products, whose sizes never reach the driver in a form that can be read.
#pragma once

#include <string_view>

namespace gpudiag::preload {

// Whether this library exports a function of that name for them.
bool is_a_product(std::string_view symbol);

}  // namespace gpudiag::preload
