// Makes the digest of a node's report.
#pragma once

#include "model/node_digest.h"

namespace gpudiag {

// Empty for a check that this version does not know.
CheckSet check_set(std::string_view check);

// Nothing unless it is a report of `check`, or of a live `run`.
std::optional<NodeDigest> digest_of(const Report& report);

}  // namespace gpudiag
