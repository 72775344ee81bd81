// One report on many nodes and jobs: the state of each node, and which to take out of service.
#pragma once

#include "model/diagnosis.h"

namespace gpudiag {

// The stage. It comes after blame is resolved, since only a GPU's own failure counts against its node.
void describe_fleet(const Evidence& evidence, Diagnosis& diagnosis);

// "16 nodes: 14 pass, 1 fail, 1 unknown"
std::string fleet_words(const Fleet& fleet);

}  // namespace gpudiag
