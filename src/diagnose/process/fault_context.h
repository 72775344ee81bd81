// What a process's other evidence adds to a fault: the assert, the operation, and why the process was
// aborted.
#pragma once

#include "gpudiag/evidence.h"

namespace gpudiag {

void add_fault_context(const ProcessEvidence& evidence, Finding& finding);

// Those of `launches` whose kernel the assert's line names. All of them, where it names none.
std::vector<const Launch*> named_by_assert(const std::string& line, const Recording& recording,
                                           std::vector<const Launch*> launches);

// Whether the line that the driver printed of an assert can be that launch's, by its name and its shape.
bool fits_assert(const std::string& line, const Launch& launch);

// Gives a failed assert its condition, unless it has one, and the advice that goes with that.
void add_assertion(std::string condition, Finding& finding);

}  // namespace gpudiag
