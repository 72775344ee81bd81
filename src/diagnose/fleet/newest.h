// Which of a host's reports count.
#pragma once

#include "model/diagnosis.h"

namespace gpudiag {

// The stage. It gives each host one name. A host's newest report on each subject stays whole. Of an older
// check, only that stays which no newer one has looked at, so that a passive pass does not clear a wrong
// result. One dated in the future gives way to any other.
void choose_newest_reports(const Evidence& evidence, Diagnosis& diagnosis);

}  // namespace gpudiag
