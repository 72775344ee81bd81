// Which of a host's reports count.
#pragma once

#include "diagnose/fleet/node_digest.h"

namespace gpudiag {

// A host's newest report on each subject stays whole. Of an older check, only that stays which no newer one
// has looked at, so that a passive pass does not clear a wrong result. One dated after `now` gives way to any
// other.
void keep_newest(std::vector<NodeDigest>& nodes, double now);

}  // namespace gpudiag
