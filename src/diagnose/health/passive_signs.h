// What the passive checks say about a failure of `run` or `exec`.
#pragma once

#include "model/diagnosis.h"

namespace gpudiag {

struct PassiveResults {
  std::vector<Check> checks;
  std::vector<std::string> kernel_log;
  // Failed checks may be older than this failure, so they stand beside it and not in its place.
  std::vector<Finding> warnings;
};

// Adds signs to `findings` from the checks of the GPUs that were `used`, by UUID.
PassiveResults add_passive_signs(const NodeSurvey& survey, const std::vector<std::string>& used,
                                 std::vector<Finding>& findings);

// Says that the GPU of `finding` fails `check`, if a bad GPU can cause such a failure.
void add_failed_check(const std::string& check, Finding& finding);

// The stage for `exec`.
void add_passive_checks(const Evidence& evidence, Diagnosis& diagnosis);

}  // namespace gpudiag
