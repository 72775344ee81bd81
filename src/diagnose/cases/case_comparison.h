// The final comparison: what the rules found in a case's evidence, against what the case is known to do.
#pragma once

#include <optional>

#include "gpudiag/report.h"
#include "model/run_evidence.h"

namespace gpudiag {

struct CaseComparison {
  CaseResult result;
  std::optional<Finding> problem;  // For the first step that went otherwise, a failure before a doubt.
};

CaseComparison compare_case(const Case& each, const CaseEvidence& evidence);

}  // namespace gpudiag
