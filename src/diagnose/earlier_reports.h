// Takes saved reports back in as evidence. The first release wrote as mere words some things that now have
// fields, and this is the one place that reads gpudiag's own wording to recover them.
#pragma once

#include "model/diagnosis.h"

namespace gpudiag {

// With today's fields filled in.
std::vector<Finding> findings_of(const Report& report);

// The stage: each becomes a part, as it stood before its job was joined and its blame resolved.
void take_earlier_reports(const Evidence& evidence, Diagnosis& diagnosis);

}  // namespace gpudiag
