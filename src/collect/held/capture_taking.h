// Saves one launch of a held process, with its code and its memory.
#pragma once

#include "collect/held/held_process.h"
#include "model/guilty_launch.h"
#include "model/launch_capture.h"

namespace gpudiag {

// Writes the code and the data into `folder`, and returns what goes with them. `guilty` is null for the
// launch that the process is held before.
Result<LaunchCapture> take_capture(HeldProcess& process, const std::optional<Recording>& recording,
                                   const GuiltyLaunch* guilty, const fs::path& folder,
                                   std::uint64_t limit_bytes);

}  // namespace gpudiag
