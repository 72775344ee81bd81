// What `exec` has seen of a running process's stacks. It lies in the live folder, for `explain` to find.
#pragma once

#include "base/files.h"
#include "gpudiag/ranks.h"

namespace gpudiag {

// A full folder costs only that view.
void write_stacks(const fs::path& live_folder, int pid, const std::vector<Whereabouts>& stacks);
std::vector<Whereabouts> read_stacks(const fs::path& file);

}  // namespace gpudiag
