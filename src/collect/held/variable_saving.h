// Puts the `__device__` and `__constant__` variables of a kernel's code into its capture.
#pragma once

#include "collect/held/reached_memory.h"

namespace gpudiag {

// `code` is the process's number for `image`. After a fault they cannot be read, and what the host had copied
// into them stands in.
Result<> save_variables(HeldProcess& process, std::uint64_t code, std::string_view image,
                        ReachedMemory& memory, PackedFile& data, LaunchCapture& capture);

}  // namespace gpudiag
