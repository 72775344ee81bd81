#include "diagnose/cases/run_stage.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/words.h"
#include "diagnose/cases/case_comparison.h"
#include "diagnose/cases/compiler_results.h"
#include "diagnose/health/node_rules.h"
#include "diagnose/health/passive_signs.h"
#include "diagnose/verdict.h"
#include "knowledge/codes.h"

namespace gpudiag {
namespace {

void summarise_evidence(const Case& each, const CaseEvidence& evidence, EvidenceSummary& summary) {
  for (std::size_t i = 0; i < evidence.size(); ++i) {
    const std::optional<VariantEvidence>& process = evidence[i];
    if (!process) continue;
    const std::filesystem::path folder = variant_folder(each, each.variants[i]);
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
  const auto is_of_use = [&](const Case& each) { return manifest.why_skipped(each).empty(); };
  const std::string cases =
      words::counted(static_cast<std::size_t>(std::ranges::count_if(manifest.cases, is_of_use)), "case");
  const bool faults =
      std::ranges::any_of(manifest.cases, [](const Case& each) { return each.variants.size() > 1; });
  if (!faults)
    return fmt::format("{} gave right values; only fixed variants ran, so no fault was raised", cases);
  return fmt::format("{} passed: each failure was raised on purpose, attributed rightly and cured", cases);
}

std::string compilers_summary(const Manifest& manifest, std::size_t on_gpu) {
  return fmt::format(
      "{}{} coped with this pattern; {}", manifest.cases.empty() ? "" : cases_summary(manifest) + "; ",
      words::counted(manifest.toolchain.value().trials.size(), "compiler"),
      on_gpu == 0 ? "the code ran only on the host" : fmt::format("the code of {} ran on the GPU", on_gpu));
}

void place_on_node(std::vector<Finding>& findings, const Node& node) {
  for (Finding& finding : findings) {
    finding.host = node.host;
    if (const Gpu* gpu = node.selected_gpu(); gpu != nullptr && !code::is_compiler_failure(finding.code))
      finding.gpu = gpu->uuid;
  }
}

// What kept a case from running says nothing against the node, unless it is the hardware.
Finding as_obstacle(Finding finding) {
  finding.inconclusive = finding.blame != Blame::hardware && status_of(finding) == Status::fail;
  return finding;
}

class RunComparer {
 public:
  RunComparer(const RunEvidence& run, Diagnosis& diagnosis)
      : run_(run), manifest_(run.manifest), diagnosis_(diagnosis), report_(diagnosis.report) {}

  void compare() {
    report_.replay = manifest_.replay;
    report_.time = manifest_.time;
    report_.node = manifest_.survey.node;
    report_.evidence = {.used = {std::string(kManifestFile)}};
    if (std::optional<Finding> obstacle = node_obstacle(manifest_.survey);
        obstacle && !manifest_.cases.empty())
      obstacles_.push_back(as_obstacle(std::move(*obstacle)));
    compare_each_case();
    if (manifest_.toolchain) compare_each_compiler(*manifest_.toolchain);
    std::vector<Finding> findings = std::move(failures_);
    std::ranges::move(obstacles_, std::back_inserter(findings));
    if (findings.empty() && (count(Status::pass) + count(Status::warn) + of_no_use_ != report_.cases.size() ||
                             of_no_use_ == report_.cases.size()))
      findings.push_back(unfinished());
    place_on_node(findings, manifest_.survey.node);
    add_node_health(findings);
    add_claims(findings);
  }

 private:
  [[nodiscard]] std::size_t count(Status status) const {
    return static_cast<std::size_t>(std::ranges::count(report_.cases, status, &CaseResult::status));
  }

  void add_problem(const CaseResult& result, Finding problem) {
    if (result.status == Status::fail) {
      failures_.push_back(std::move(problem));
    } else {
      obstacles_.push_back(as_obstacle(std::move(problem)));
    }
  }

  void compare_each_case() {
    EvidenceSummary& files = report_.evidence.value();
    for (std::size_t i = 0; i < manifest_.cases.size(); ++i) {
      summarise_evidence(manifest_.cases[i], run_.cases.at(i), files);
      auto [result, problem] = compare_case(manifest_.cases[i], run_.cases[i]);
      if (const std::string why = manifest_.why_skipped(manifest_.cases[i]); !why.empty()) {
        ++of_no_use_;
        for (Step& step : result.steps) step.detail = why;
      }
      if (problem) add_problem(result, std::move(*problem));
      place_on_node(result.findings, manifest_.survey.node);
      report_.cases.push_back(std::move(result));
    }
    const Gpu* gpu = manifest_.survey.node.selected_gpu();
    if (gpu != nullptr && gpu->mps && std::ranges::any_of(manifest_.cases, &Case::raises_xid))
      files.missing.push_back(
          {"core dumps", "the GPU is under MPS, where a dump would fault the other clients"});
    passed_ = cases_summary(manifest_);
  }

  void compare_each_compiler(const ToolchainTrials& toolchain) {
    CompilerResults compilers = compare_compilers(toolchain, run_.trials);
    for (Finding& problem : compilers.problems) add_problem(compilers.result, std::move(problem));
    report_.cases.push_back(std::move(compilers.result));
    passed_ = compilers_summary(manifest_, compilers.ran_on_the_gpu);
  }

  [[nodiscard]] Finding unfinished() const {
    if (of_no_use_ != 0 && of_no_use_ == report_.cases.size())
      return {.code = code::kIncomplete, .message = "no case ran: " + report_.cases[0].steps.at(0).detail};
    return {.code = code::kIncomplete,
            .message = fmt::format("only {} of {} ran to the end", count(Status::pass) + count(Status::warn),
                                   words::counted(report_.cases.size(), "case")),
            .notes = {"the run was stopped, or its evidence is not all here"}};
  }

  void add_node_health(std::vector<Finding>& findings) {
    const Gpu* gpu = manifest_.survey.node.selected_gpu();
    if (gpu == nullptr) return;
    PassiveResults passive = add_passive_signs(manifest_.survey, {gpu->uuid}, findings);
    report_.checks = std::move(passive.checks);
    report_.kernel_log = std::move(passive.kernel_log);
    std::ranges::move(passive.warnings, std::back_inserter(findings));
  }

  [[nodiscard]] std::string summary_for(const Finding& finding) const {
    if (finding.warning) return passed_ + "; but " + finding.message;
    if (count(Status::fail) == 0 || finding.compiler || finding.case_name.empty()) return finding.message;
    return fmt::format("{} of {} did not behave as known, first `{}` at step `{}`", count(Status::fail),
                       words::counted(report_.cases.size(), "case"), finding.case_name, finding.step);
  }

  void add_claims(const std::vector<Finding>& findings) {
    const std::string preface = manifest_.replay ? "a replay, which tells nothing about this node: " : "";
    for (const Finding& finding : findings)
      diagnosis_.claims.push_back({finding, status_of(finding), preface + summary_for(finding)});
    diagnosis_.assurance = preface + passed_;
    if (count(Status::warn) == 0) return;
    diagnosis_.doubts.push_back(
        {Status::warn, fmt::format("{}; but for {} of them the driver wrote no usable dump",
                                   diagnosis_.assurance, count(Status::warn))});
  }

  const RunEvidence& run_;
  const Manifest& manifest_;
  Diagnosis& diagnosis_;
  Report& report_;
  std::vector<Finding> failures_;
  std::vector<Finding> obstacles_;
  std::size_t of_no_use_ = 0;  // Cases that are skipped on this node.
  std::string passed_;         // The summary, if all goes well.
};

}  // namespace

void compare_cases(const Evidence& evidence, Diagnosis& diagnosis) {
  if (evidence.run) RunComparer(*evidence.run, diagnosis).compare();
}

}  // namespace gpudiag
