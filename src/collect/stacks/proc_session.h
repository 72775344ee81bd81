// libdwfl's view of the files that a running process has loaded.
#pragma once

#include <elfutils/libdwfl.h>

#include <memory>

namespace gpudiag {

using ProcSession = std::unique_ptr<Dwfl, decltype(&dwfl_end)>;

// Null where the process is gone, or is not ours to look at.
ProcSession open_process(int pid);

}  // namespace gpudiag
