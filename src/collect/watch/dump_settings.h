// How each generation of drivers is asked for a light core dump, without the GPU's memory.
#pragma once

#include <string_view>

#include "collect/child/spawn.h"

namespace gpudiag {

// `kernel_module` is a version such as "535.183.01", or empty. The program may load a newer driver than that,
// from NVIDIA's compatibility package, so what an old one gets is also light for all that came after it.
EnvironmentChanges light_dump_settings(std::string_view kernel_module);

}  // namespace gpudiag
