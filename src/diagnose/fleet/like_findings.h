// Tells a failure that many nodes or jobs have once, with the list of their hosts.
#pragma once

#include "model/diagnosis.h"

namespace gpudiag {

// Each group stands where its first claim stood.
std::vector<Claim> group_like_claims(std::vector<Claim> claims);

}  // namespace gpudiag
