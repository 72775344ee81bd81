// Tells a compiler's crash from a kill, from an ordinary error and from wrong code, by the rules for any log.
#pragma once

#include "gpudiag/report.h"
#include "model/toolchain.h"

namespace gpudiag {

struct CompilerResults {
  CaseResult result;
  std::vector<Finding> problems;  // The failures first.
  std::size_t ran_on_the_gpu = 0;
};

// `outputs` has an entry for each trial.
CompilerResults compare_compilers(const ToolchainTrials& toolchain, const std::vector<TrialOutput>& outputs);

}  // namespace gpudiag
