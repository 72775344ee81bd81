// Finds the kernels of a cubin that call device printf. No driver call tells this.
#pragma once

#include <string_view>
#include <vector>

namespace gpudiag::recorder {

// Mangled names, which point into `cubin`. Empty for anything but a cubin with a call graph.
std::vector<std::string_view> printing_functions(std::string_view cubin);

}  // namespace gpudiag::recorder
