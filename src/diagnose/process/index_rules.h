// What the indices that were read after a fault add to its finding.
#pragma once

#include "gpudiag/evidence.h"

namespace gpudiag {

// Or why none could be read. A survey of the load that fed the address is for loaded_value_rules.h.
void add_surveyed_index(const ProcessEvidence& evidence, Finding& finding);

// "; 14 of 256 are out of range", or nothing where they were not counted.
std::string tally_text(const IndexSurvey& survey);

}  // namespace gpudiag
