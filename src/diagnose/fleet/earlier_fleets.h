// An earlier fleet's report among the inputs. It is mostly what was last made of the same folder.
#pragma once

#include "model/evidence.h"

namespace gpudiag {

// Leaving it aside is harmless unless it has a failure of which nothing else in `evidence` speaks.
Gap gap_for_earlier_fleet(const EarlierReport& fleet, const Evidence& evidence);

}  // namespace gpudiag
