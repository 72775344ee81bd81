// The native frames of another process's main thread. That thread is stopped for some milliseconds, as a
// debugger does it, so this is only for a job that has failed or is about to be ended.
#pragma once

#include "gpudiag/ranks.h"

namespace gpudiag {

// It has the frames and the call. They are empty where gpudiag may not trace the process, or it does not
// stop.
Whereabouts native_whereabouts(int pid);

}  // namespace gpudiag
