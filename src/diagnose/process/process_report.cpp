#include "diagnose/process/process_report.h"

#include <fmt/format.h>

#include "base/words.h"
#include "diagnose/process/diagnose.h"
#include "gpudiag/commands.h"
#include "knowledge/codes.h"

namespace gpudiag {
namespace {

// Finding nothing is a pass only when the evidence is whole and the program is not known to have failed.
std::optional<Finding> doubt_about(const ProcessEvidence& evidence) {
  Finding doubt{.code = code::kIncomplete};
  if (!evidence.gaps.empty()) {
    doubt.message = "what there is of the evidence shows no failure, but some is missing";
  } else if (evidence.outcome && !evidence.outcome->succeeded()) {
    doubt.message = fmt::format("the program {}, and the evidence shows no GPU failure",
                                words::ending(*evidence.outcome));
  } else {
    return std::nullopt;
  }
  return doubt;
}

}  // namespace

Report report_process(const ProcessEvidence& evidence) {
  Report report{.findings = diagnose(evidence),
                .tool_version = std::string(tool_version()),
                .time = words::utc(std::chrono::system_clock::now()),
                .evidence = EvidenceSummary{.used = evidence.used, .missing = evidence.gaps}};
  if (const std::optional<Dump>& dump = evidence.dump; dump && dump->gpu)
    report.node = {.driver = dump->driver, .gpus = {*dump->gpu}};
  if (!report.findings.empty()) {
    const Finding& root = report.findings[0];
    const bool open =
        code::kIncomplete == root.code ||
        (evidence.dump && !evidence.witnessed.stalled_seconds && code::kKernelUnfinished == root.code);
    report.verdict = verdict_from(root, open ? Status::unknown : Status::fail);
    if (root.warning) report.verdict.status = Status::warn;
  } else if (const std::optional<Finding> doubt = doubt_about(evidence)) {
    report.findings.push_back(*doubt);
    report.verdict = verdict_from(*doubt, Status::unknown);
  } else {
    const bool checked = !evidence.value_checks.empty() || !evidence.line_checks.empty();
    report.verdict.summary = checked ? "no GPU failure was recorded, and the results are right"
                                     : "no GPU failure was recorded; the results were not checked";
  }
  return report;
}

}  // namespace gpudiag
