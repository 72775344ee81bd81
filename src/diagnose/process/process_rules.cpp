#include "diagnose/process/process_rules.h"

#include <fmt/format.h>

#include "diagnose/process/dump_rules.h"
#include "diagnose/process/fault_context.h"
#include "diagnose/process/fault_rules.h"
#include "diagnose/process/index_rules.h"
#include "diagnose/process/launch_facts.h"
#include "diagnose/process/product_rules.h"
#include "diagnose/process/refusal_rules.h"
#include "diagnose/process/result_rules.h"
#include "knowledge/codes.h"

namespace gpudiag {
namespace {

// What stopped the GPU's work. After that, wrong results and failed calls are only to be expected.
std::optional<Finding> stoppage(const ProcessEvidence& evidence) {
  const std::optional<Recording>& recording = evidence.recording;
  const std::optional<double> stalled = evidence.witnessed.stalled_seconds;
  std::optional<Finding> dumped = evidence.dump ? std::optional(finding_from_dump(evidence)) : std::nullopt;
  std::optional<Finding> finding = dumped && code::kIncomplete != dumped->code ? dumped : std::nullopt;
  if (!finding && recording) finding = find_recorded_fault(evidence, *recording);
  if (!finding && recording &&
      (stalled || (evidence.outcome && evidence.outcome->ending == Outcome::Ending::timed_out))) {
    finding = find_unfinished_launch(evidence, *recording);
    if (finding && evidence.dump && evidence.dump->whole)
      finding->notes.emplace_back(
          "a dump shows no kernel on the GPU, so its stream likely waits for an event or for the host");
  }
  if (finding && stalled && code::kKernelUnfinished == finding->code) {
    finding->confidence = Confidence::likely;
    finding->message =
        fmt::format("{} is stuck: no launch has finished for {:.3g} s", kernel_subject(*finding), *stalled);
    finding->help.emplace_back("if it is only slow, raise `--hang-after`");
  }
  // Anyone may ask for a dump of a kernel that is only at work.
  if (finding && !stalled && evidence.dump && code::kKernelUnfinished == finding->code)
    finding->inconclusive = true;
  if (!finding && !dumped && evidence.witnessed.dumped_at) return finding_for_lost_dump(evidence);
  return finding ? finding : dumped;
}

std::vector<Finding> all_findings(const ProcessEvidence& evidence) {
  if (std::optional<Finding> finding = stoppage(evidence)) return {std::move(*finding)};
  std::vector<Finding> findings = find_refusals(evidence);
  if (evidence.recording)
    std::ranges::move(find_overrunning_products(evidence, *evidence.recording), std::back_inserter(findings));
  for (const ValueCheck& check : evidence.value_checks) {
    if (std::optional<Finding> finding = find_wrong_values(evidence, check))
      findings.push_back(std::move(*finding));
  }
  for (const LineCheck& check : evidence.line_checks) {
    if (std::optional<Finding> finding = find_lost_lines(evidence, check))
      findings.push_back(std::move(*finding));
  }
  if (std::optional<Finding> finding = find_full_flush(evidence)) findings.push_back(std::move(*finding));
  return findings;
}

}  // namespace

std::vector<Finding> find_failures(const ProcessEvidence& evidence) {
  std::vector<Finding> findings = all_findings(evidence);
  for (Finding& finding : findings) {
    if (evidence.recording) add_surroundings(evidence, *evidence.recording, finding);
    add_fault_context(evidence, finding);
    add_surveyed_index(evidence, finding);
    if (evidence.recording) blame_the_product(evidence, *evidence.recording, finding);
  }
  return findings;
}

}  // namespace gpudiag
