// What `--guard` cannot see: a pool takes one guarded block, and hands out pieces that have no guards.
#pragma once

#include "gpudiag/evidence.h"

namespace gpudiag {

std::vector<Gap> unguarded_pools(const Recording& recording);

}  // namespace gpudiag
