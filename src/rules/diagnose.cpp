#include "rules/diagnose.h"

#include "rules/dump_rules.h"
#include "rules/fault_rules.h"
#include "rules/result_rules.h"

namespace gpudiag {

std::vector<Finding> diagnose(const ProcessEvidence& evidence) {
  if (evidence.dump) return {judge_dump(*evidence.dump)};
  if (evidence.recording) {
    // After a fault, wrong results are only to be expected.
    if (std::optional<Finding> fault = judge_recording(evidence, *evidence.recording))
      return {std::move(*fault)};
  }
  std::vector<Finding> findings;
  for (const ValueCheck& check : evidence.value_checks) {
    if (std::optional<Finding> finding = judge_values(evidence, check))
      findings.push_back(std::move(*finding));
  }
  for (const LineCheck& check : evidence.line_checks) {
    if (std::optional<Finding> finding = judge_lines(evidence, check))
      findings.push_back(std::move(*finding));
  }
  return findings;
}

Verdict verdict_from(const Finding& root, Status status) { return {status, root.blame, root.message}; }

}  // namespace gpudiag
