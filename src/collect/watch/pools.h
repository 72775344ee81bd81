// Frameworks' pools hide where each array ends, and that its memory is new.
#pragma once

#include "collect/child/spawn.h"
#include "gpudiag/evidence.h"

namespace gpudiag {

// What turns them off. A variable that the user has set is left alone.
EnvironmentChanges environment_without_pools();

// What `--guard` could not see in a process. `turned_off` has a `format::Pool` for each pool that was.
std::vector<Gap> unguarded_pools(const Recording& recording, const std::vector<int>& turned_off);

}  // namespace gpudiag
