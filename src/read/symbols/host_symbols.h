// Turns a recording's return addresses into source lines, through the programs' debug information.
#pragma once

#include "gpudiag/recording.h"

struct Dwfl_Module;  // NOLINT(readability-identifier-naming): libdwfl's.

namespace gpudiag {

// With the calls that were inlined there. Empty without debug information.
Stack source_frames_at(Dwfl_Module* module, std::uint64_t address);

// An address is left out when its file is gone, was rebuilt since, or is a library with no line for it.
CallSites resolve_call_sites(const Recording& recording);

}  // namespace gpudiag
