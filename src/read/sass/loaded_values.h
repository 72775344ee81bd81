// The values from memory that a faulting address was made from, such as the index of a gather.
#pragma once

#include "read/sass/replay.h"

namespace gpudiag::sass {

// Only those with which the address grows evenly. `access` has what is known of that address.
std::vector<LoadedValue> loaded_values(const FaultScene& scene, const MemoryOperation& operation,
                                       const ThreadAccess& access);

}  // namespace gpudiag::sass
