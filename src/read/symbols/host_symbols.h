// Turns a recording's return addresses into source lines, through the programs' debug information.
#pragma once

#include "gpudiag/recording.h"

namespace gpudiag {

// An address is left out when its file is gone, was rebuilt since, or is a library with no line for it.
CallSites resolve_call_sites(const Recording& recording);

}  // namespace gpudiag
