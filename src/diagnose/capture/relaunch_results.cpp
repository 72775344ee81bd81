#include "diagnose/capture/relaunch_results.h"

#include <algorithm>

#include "base/words.h"
#include "diagnose/log/log_findings.h"
#include "diagnose/process/process_rules.h"
#include "knowledge/codes.h"

namespace gpudiag {
namespace {

// Without a dump, the driver has one word for several faults.
std::string_view as_the_driver_says(std::string_view name) {
  if (code::kStackOverflow == name) return code::kIllegalAddress.name;
  return code::kDeviceTrap == name ? code::kLaunchFailure.name : name;
}

bool both_have_asserts(const Finding& recorded, const Finding& now) {
  return !recorded.assertion.empty() && !now.assertion.empty();
}

bool both_have_dumps(const Finding& recorded, const Finding& now) {
  return recorded.instruction && now.instruction;
}

// Which thread comes first is chance, so that does not count.
bool is_the_same_failure(const Finding& recorded, const Finding& now) {
  if (both_have_asserts(recorded, now) && recorded.assertion != now.assertion) return false;
  if (!both_have_dumps(recorded, now))
    return as_the_driver_says(recorded.code) == as_the_driver_says(now.code);
  return recorded.code == now.code &&
         (recorded.source.empty() || now.source.empty() || recorded.source[0].line == now.source[0].line);
}

// The host's side is the relauncher's, and its mappings are not the program's allocations.
Finding without_the_relauncher(Finding finding) {
  if (std::optional<Kernel>& kernel = finding.kernel) {
    kernel->launched_from.clear();
    kernel->launch.reset();
    kernel->launch_count.reset();
    for (Argument& argument : kernel->arguments) argument.points_to = argument.holds = "";
  }
  finding.surfaced_at.reset();
  finding.allocation.reset();
  finding.nearby.clear();
  finding.timeline.clear();
  return finding;
}

// compute-sanitizer counts it as an error when it cannot check something.
std::vector<Finding> failures_among(std::vector<Finding> findings) {
  const bool is_incomplete = std::ranges::count(findings, code::kIncomplete.name, &Finding::code) != 0;
  std::erase_if(findings, [&](const Finding& finding) {
    return finding.warning || code::kIncomplete == finding.code ||
           (is_incomplete && code::kUnrecognisedError == finding.code);
  });
  std::ranges::transform(findings, findings.begin(), without_the_relauncher);
  return findings;
}

// What follows `start` in the relauncher's last line.
std::optional<std::string> last_words(const ProcessEvidence& process, std::string_view start) {
  if (process.error_tail.empty() || !process.error_tail.back().starts_with(start)) return std::nullopt;
  return process.error_tail.back().substr(start.size());
}

std::string why_no_answer(const Relaunch& launch, const Outcome& outcome,
                          const std::vector<Finding>& findings) {
  if (!launch.sanitizer) return "its process " + words::ending(outcome);
  if (outcome.exit_status == relaunch::kFaulted)
    return "it faulted before that check was done; without `--sanitize`, the fault is diagnosed";
  if (!findings.empty()) return findings[0].message;
  return launch.sanitizer->gaps.empty() ? "its process " + words::ending(outcome)
                                        : "compute-sanitizer did not get to the end of its checks";
}

void add_relaunch(const Relaunch& launch, const std::optional<Finding>& recorded, GpuResults& results) {
  const Outcome outcome = launch.process.outcome.value_or(Outcome{.ending = Outcome::Ending::interrupted});
  results.seconds += outcome.seconds;
  if (const std::optional<std::string> refusal = last_words(launch.process, relaunch::kRefused)) {
    results.no_answer = refusal;
    results.was_refused = true;
    return;
  }
  const std::optional<std::string> digest = last_words(launch.process, relaunch::kResults);
  const std::vector<Finding> findings =
      launch.sanitizer ? findings_of_sanitizer(*launch.sanitizer) : find_failures(launch.process);
  std::vector<Finding> failures = failures_among(findings);
  const bool was_checked = !launch.sanitizer || (launch.sanitizer->gaps.empty() && findings.empty());
  if (failures.empty() && !(digest && outcome.succeeded() && was_checked)) {
    results.no_answer = why_no_answer(launch, outcome, findings);
    return;
  }
  ++results.times;
  if (failures.empty()) {
    ++results.clean;
    results.results.insert(digest.value_or(""));
  } else if (recorded && !launch.sanitizer && is_the_same_failure(*recorded, failures[0])) {
    if (results.as_recorded++ == 0) results.same_failure = std::move(failures[0]);
  } else if (results.other_failures.empty()) {
    results.other_failures = std::move(failures);
  }
}

}  // namespace

bool is_matched_by_its_error_alone(const Finding& recorded, const Finding& now) {
  return !both_have_dumps(recorded, now) && !both_have_asserts(recorded, now);
}

std::vector<GpuResults> results_by_gpu(const RelaunchEvidence& evidence) {
  std::vector<GpuResults> all;
  for (const Relaunch& launch : evidence.launches) {
    if (all.empty() || all.back().gpu.index != launch.gpu)
      all.push_back({evidence.survey.node.gpus.at(static_cast<std::size_t>(launch.gpu))});
    add_relaunch(launch, evidence.recorded, all.back());
  }
  return all;
}

}  // namespace gpudiag
