// Which frameworks' pools are off, so that each of their allocations is one array.
#pragma once

#include "contract/recording_format.h"

namespace gpudiag::preload {

enum class PoolState : std::uint8_t {
  kOn,
  kOff,
  kOnForAWhile,  // For a graph, or for a tensor that is shared. Those need the driver's own allocations.
};

PoolState state_of(format::Pool pool);

}  // namespace gpudiag::preload
