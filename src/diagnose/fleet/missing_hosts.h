// The hosts that should have answered, and have no report that counts.
#pragma once

#include "model/diagnosis.h"

namespace gpudiag {

// Adds them to `fleet`, puts its nodes in order, and returns the claims on them.
// A million of them cost little more than their names.
std::vector<Claim> add_missing_hosts(const std::vector<std::string>& expected,
                                     const std::vector<std::string>& outdated, Fleet& fleet);

}  // namespace gpudiag
