// Puts a node's evidence through the table of checks.
#pragma once

#include "model/node_evidence.h"

namespace gpudiag {

struct CheckResults {
  std::vector<Check> checks;
  std::vector<Finding> failures;  // The hardware's first.
  std::vector<Finding> doubts;
  std::vector<Finding> warnings;
};

// Of the checks in the evidence's plan.
CheckResults apply_checks(const CheckEvidence& evidence);

}  // namespace gpudiag
