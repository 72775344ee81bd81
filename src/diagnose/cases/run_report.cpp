#include "diagnose/cases/run_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/words.h"
#include "diagnose/cases/case_judge.h"
#include "diagnose/health/node_health.h"
#include "diagnose/health/node_rules.h"
#include "diagnose/process/diagnose.h"
#include "gpudiag/commands.h"
#include "knowledge/codes.h"

namespace gpudiag {
namespace {

void summarise_evidence(const Case& each, const CaseEvidence& evidence, EvidenceSummary& summary) {
  for (std::size_t i = 0; i < evidence.size(); ++i) {
    const std::optional<ProcessEvidence>& process = evidence[i];
    if (!process) continue;
    const fs::path folder = variant_folder(each, each.variants[i]);
    for (const std::string& file : process->used) summary.used.push_back(folder / file);
    for (const Gap& gap : process->gaps)
      summary.missing.push_back({fmt::format("{} of {}", gap.what, folder.string()), gap.why});
    if (process->recording && !process->recording->launches.empty() && process->call_sites.lines.empty() &&
        process->outcome) {
      summary.missing.push_back(
          {"the host lines of " + folder.string(), "the program has no debug information"});
    }
  }
}

std::string cases_summary(const Manifest& manifest) {
  const std::string cases = words::counted(manifest.cases.size(), "case");
  const bool faults =
      std::ranges::any_of(manifest.cases, [](const Case& each) { return each.variants.size() > 1; });
  if (!faults)
    return fmt::format("{} gave right values; only fixed variants ran, so no fault was raised", cases);
  return fmt::format("{} passed: each failure was raised on purpose, attributed rightly and cured", cases);
}

std::string passing_summary(const Manifest& manifest, const Report& report) {
  if (!manifest.toolchain) return cases_summary(manifest);
  const auto on_gpu = std::ranges::count_if(report.cases.back().steps, [](const Step& step) {
    return step.detail.find("are right, on the GPU") != std::string::npos;
  });
  const std::size_t tried = manifest.toolchain->trials.size();
  return fmt::format(
      "{}{} coped with this pattern; {}", manifest.cases.empty() ? "" : cases_summary(manifest) + "; ",
      words::counted(tried, "compiler"),
      on_gpu == 0 ? "the code ran only on the host" : fmt::format("the code of {} ran on the GPU", on_gpu));
}

Verdict run_verdict(const Manifest& manifest, const Report& report) {
  const auto warned = std::ranges::count(report.cases, Status::warn, &CaseResult::status);
  if (report.findings.empty() && warned > 0) {
    return {Status::warn, Blame::none,
            fmt::format("{}; but for {} of them the driver wrote no usable dump",
                        passing_summary(manifest, report), warned)};
  }
  if (report.findings.empty()) return {Status::pass, Blame::none, passing_summary(manifest, report)};
  const auto failed = std::ranges::count(report.cases, Status::fail, &CaseResult::status);
  const Finding& root = report.findings[0];
  Verdict verdict =
      verdict_from(root, failed > 0 || root.blame == Blame::hardware ? Status::fail : Status::unknown);
  if (failed > 0 && !root.compiler) {
    verdict.summary = fmt::format("{} of {} did not behave as known, first `{}` at step `{}`", failed,
                                  words::counted(report.cases.size(), "case"), root.case_name, root.step);
  }
  return verdict;
}

void place_on_node(std::vector<Finding>& findings, const Node& node) {
  for (Finding& finding : findings) {
    finding.host = node.host;
    if (const Gpu* gpu = node.selected_gpu(); gpu != nullptr && !code::is_compiler_failure(finding.code))
      finding.gpu = gpu->uuid;
  }
}

}  // namespace

Report report_run(const fs::path& folder, const Manifest& manifest) {
  const Node& node = manifest.survey.node;
  Report report{.replay = manifest.replay,
                .tool_version = std::string(tool_version()),
                .time = manifest.time,
                .node = node};
  EvidenceSummary summary{.used = {std::string(kManifestFile)}};
  std::vector<Finding> doubts;  // They go behind the failures.
  if (std::optional<Finding> obstacle = node_obstacle(manifest.survey); obstacle && !manifest.cases.empty())
    doubts.push_back(std::move(*obstacle));

  for (const Case& each : manifest.cases) {
    const CaseEvidence evidence = read_case_evidence(folder, each);
    summarise_evidence(each, evidence, summary);
    auto [result, problem] = judge_case(each, evidence);
    if (problem) (result.status == Status::fail ? report.findings : doubts).push_back(std::move(*problem));
    place_on_node(result.findings, node);
    report.cases.push_back(std::move(result));
  }
  if (manifest.toolchain) {
    auto [result, problems] = judge_toolchain(folder, *manifest.toolchain);
    std::ranges::move(problems, std::back_inserter(result.status == Status::fail ? report.findings : doubts));
    report.cases.push_back(std::move(result));
  }
  report.findings.insert(report.findings.end(), doubts.begin(), doubts.end());

  if (const Gpu* gpu = node.selected_gpu();
      gpu != nullptr && gpu->mps && std::ranges::any_of(manifest.cases, &Case::raises_xid)) {
    summary.missing.push_back(
        {"core dumps", "the GPU is under MPS, where a dump would fault the other clients"});
  }
  const auto passed = std::ranges::count_if(
      report.cases, [](const CaseResult& c) { return c.status == Status::pass || c.status == Status::warn; });
  if (report.findings.empty() && passed != std::ssize(report.cases)) {
    report.findings.push_back({.code = code::kIncomplete,
                               .message = fmt::format("only {} of {} ran to the end", passed,
                                                      words::counted(report.cases.size(), "case")),
                               .notes = {"the run was stopped, or its evidence is not all here"}});
  }
  place_on_node(report.findings, node);
  report.verdict = run_verdict(manifest, report);
  if (const Gpu* gpu = node.selected_gpu(); gpu != nullptr && manifest.survey.passive)
    weigh_health(manifest.survey, {gpu->uuid}, report);
  if (manifest.replay)
    report.verdict.summary = "a replay, which tells nothing about this node: " + report.verdict.summary;
  report.evidence = std::move(summary);
  return report;
}

}  // namespace gpudiag
