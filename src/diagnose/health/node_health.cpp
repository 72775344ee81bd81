#include "diagnose/health/node_health.h"

#include <fmt/format.h>

#include "base/enum_names.h"
#include "base/words.h"
#include "diagnose/health/check_table.h"
#include "diagnose/job/xid_rules.h"
#include "diagnose/process/diagnose.h"
#include "gpudiag/commands.h"

namespace gpudiag {
namespace {

struct Judged {
  std::vector<Check> checks;
  std::vector<Finding> failures;
  std::vector<Finding> doubts;
  std::vector<Finding> warnings;
};

Finding finding_from(const Judgement& judgement, const Node& node, const Gpu* gpu) {
  Finding finding = judgement.finding;
  finding.message = judgement.detail;
  finding.warning = judgement.status == Status::warn;
  finding.host = node.host;
  if (gpu == nullptr) return finding;
  finding.gpu = gpu->uuid;
  const int nodes_index = gpu->nvml_index.value_or(gpu->index);
  finding.message = fmt::format(
      "GPU {}{}: {}", gpu->index,
      nodes_index == gpu->index ? "" : fmt::format(" (nvidia-smi's {})", nodes_index), judgement.detail);
  std::vector<std::string> facts;
  for (const auto& [label, value] : {std::pair("", gpu->name),
                                     {"at ", gpu->pci_address},
                                     {"serial ", gpu->serial},
                                     {"VBIOS ", gpu->vbios}}) {
    if (!value.empty()) facts.push_back(label + value);
  }
  std::erase_if(finding.notes,
                [](const std::string& note) { return note.starts_with("it was on the GPU at"); });
  if (!facts.empty()) finding.notes.push_back(fmt::format("it is the {}", fmt::join(facts, ", ")));
  return finding;
}

void add(const CheckEvidence& evidence, Judgement judgement, const Gpu* gpu, Judged& judged) {
  Check& check = judged.checks.back();
  const Status status = judgement.status == Status::unknown ? Status::skipped : judgement.status;
  check.status = worse_of(check.status, status);
  check.results.push_back({gpu != nullptr ? std::optional(gpu->index) : std::nullopt, status,
                           judgement.detail, judgement.value, judgement.limit, judgement.unit,
                           judgement.finding.help.empty() ? "" : judgement.finding.help[0]});
  if (judgement.finding.code.empty()) return;
  judgement.finding.check = check.name;
  const Finding& finding = check.findings.emplace_back(finding_from(judgement, evidence.survey.node, gpu));
  if (status == Status::skipped) {
    judged.doubts.push_back(finding);
  } else {
    (finding.warning ? judged.warnings : judged.failures).push_back(finding);
  }
}

Judged judge(const CheckEvidence& evidence) {
  Judged judged;
  for (const CheckKind& kind : all_checks()) {
    if (!evidence.plan.has(kind.name)) continue;
    judged.checks.push_back({std::string(kind.name), Status::skipped});
    for (const Gpu& gpu : evidence.survey.node.gpus) {
      if (kind.of_gpu != nullptr) add(evidence, kind.of_gpu(GpuFacts(evidence, gpu)), &gpu, judged);
    }
    if (const std::optional<Judgement> judgement =
            kind.of_node != nullptr ? kind.of_node(evidence) : std::nullopt)
      add(evidence, *judgement, nullptr, judged);
    if (judged.checks.back().results.empty())
      add(evidence, skip("there is no GPU to check"), nullptr, judged);
  }
  // A GPU that has failed explains a driver that does not start.
  std::ranges::stable_partition(judged.failures,
                                [](const Finding& finding) { return finding.blame == Blame::hardware; });
  return judged;
}

bool is_checked(const Check& check) { return check.status != Status::skipped; }

// What keeps a node with no failure from being called healthy.
std::optional<Finding> gap_in(const CheckEvidence& evidence, const std::vector<Check>& checks) {
  Finding doubt{.code = code::kIncomplete, .host = evidence.survey.node.host};
  const auto is_of_gpus = [](const Check& check) { return check.results.at(0).gpu.has_value(); };
  const bool blind =
      evidence.survey.node.gpus.empty() || std::ranges::none_of(checks, is_checked) ||
      (std::ranges::any_of(checks, is_of_gpus) &&
       std::ranges::none_of(checks, [&](const Check& c) { return is_of_gpus(c) && is_checked(c); }));
  if (evidence.interrupted || blind) {
    doubt.message = evidence.interrupted ? "the check was interrupted" : "no GPU could be checked";
    return doubt;
  }
  const std::vector<std::string>& only = evidence.plan.only;
  if (!only.empty() && std::ranges::none_of(checks, [&](const Check& c) {
        return is_checked(c) && std::ranges::count(only, c.name) != 0;
      })) {
    doubt.message = "every check that was asked for was skipped";
    return doubt;
  }
  for (const Check& check : checks) {
    const auto gap = std::ranges::find(check.results, Status::skipped, &CheckResult::status);
    if (gap == check.results.end() || std::ranges::count(evidence.plan.required, check.name) == 0) continue;
    doubt.check = check.name;
    doubt.message = fmt::format("`{}` is required, and was skipped{}: {}", check.name,
                                gap->gpu ? fmt::format(" on GPU {}", *gap->gpu) : "", gap->detail);
    return doubt;
  }
  return std::nullopt;
}

std::uint64_t count_exercised(const std::vector<Check>& checks) {
  std::set<int> gpus;
  for (const Check& check : checks) {
    const CheckKind& kind = *std::ranges::find(all_checks(), check.name, &CheckKind::name);
    if (kind.level == Level::passive || check.name == "context" || check.name == "pcie-link") continue;
    for (const CheckResult& result : check.results) {
      if (result.gpu && result.status != Status::skipped) gpus.insert(*result.gpu);
    }
  }
  return gpus.size();
}

Verdict health_verdict(const CheckEvidence& evidence, const Judged& judged, const Report& report) {
  const Health& health = report.health.value();
  const std::string extent =
      health.level == Level::passive
          ? fmt::format("{} read, none exercised", words::counted(health.gpus, "GPU"))
          : fmt::format("{} of {} exercised", health.exercised, words::counted(health.gpus, "GPU"));
  if (report.findings.empty()) {
    const auto checked = static_cast<std::size_t>(std::ranges::count_if(report.checks, is_checked));
    return {Status::pass, Blame::none,
            fmt::format("{}; {} passed, {} skipped", extent, words::counted(checked, "check"),
                        report.checks.size() - checked)};
  }
  Verdict verdict = verdict_from(report.findings[0], Status::fail);
  if (judged.failures.empty() && (!evidence.plan.strict || judged.warnings.empty()))
    verdict.status = judged.doubts.empty() ? Status::warn : Status::unknown;
  if (const std::size_t more = judged.failures.size() + judged.warnings.size();
      more > 1 && verdict.status != Status::unknown)
    verdict.summary += fmt::format(", and {} more", more - 1);
  if (health.gpus != 0) verdict.summary += "; " + extent;
  return verdict;
}

void weigh_blame(const std::vector<Finding>& unwell, const std::vector<Check>& checks, Finding& finding) {
  const bool is_open = code::is_kernel_fault(finding.code) ||
                       code::is_among(finding.code, {code::kWrongResult, code::kCaseFailed});
  if (!is_open || finding.compiler || code::kDeviceAssert == finding.code) return;
  const auto own = std::ranges::find_if(
      unwell, [&](const Finding& sign) { return finding.gpu.empty() || sign.gpu == finding.gpu; });
  if (own != unwell.end()) {
    if (finding.blame == Blame::application) finding.blame = Blame::undetermined;
    doubt_the_gpu(finding, fmt::format("the GPU fails the check `{}`", own->check));
  } else if (std::ranges::any_of(checks, [](const Check& check) {
               return check.name == "ecc" && check.status == Status::pass;
             })) {
    finding.notes.emplace_back("the GPU passes the passive health checks");
  }
}

}  // namespace

Status worse_of(Status one, Status other) {
  constexpr std::array kOrder = {Status::fail, Status::warn, Status::unknown, Status::pass, Status::skipped};
  return std::ranges::find(kOrder, one) < std::ranges::find(kOrder, other) ? one : other;
}

Report report_check(const CheckEvidence& evidence) {
  Judged judged = judge(evidence);
  if (std::optional<Finding> gap = gap_in(evidence, judged.checks);
      gap && judged.doubts.empty() && judged.failures.empty())
    judged.doubts.push_back(*gap);
  Report report{.findings = judged.failures,
                .tool_version = std::string(tool_version()),
                .command = "check",
                .time = evidence.time,
                .node = evidence.survey.node,
                .health = Health{evidence.plan.level, evidence.survey.node.gpus.size(),
                                 count_exercised(judged.checks), evidence.seconds},
                .checks = judged.checks,
                .kernel_log = evidence.survey.passive.value().kernel_log.lines};
  report.xids = evidence.xids;
  report.findings.insert(report.findings.end(), judged.doubts.begin(), judged.doubts.end());
  const auto place =
      report.findings.begin() + std::ssize(evidence.plan.strict ? judged.failures : report.findings);
  report.findings.insert(place, judged.warnings.begin(), judged.warnings.end());
  report.verdict = health_verdict(evidence, judged, report);
  return report;
}

void weigh_health(const NodeSurvey& survey, const std::vector<std::string>& used, Report& report) {
  CheckEvidence evidence{.survey = survey};
  for (const CheckKind& kind : all_checks()) {
    if (kind.level == Level::passive && kind.of_gpu != nullptr) evidence.plan.checks.emplace_back(kind.name);
  }
  if (std::ranges::none_of(survey.node.gpus,
                           [&](const Gpu& gpu) { return std::ranges::count(used, gpu.uuid) != 0; }))
    return;
  Judged judged = judge(evidence);
  std::erase_if(judged.failures,
                [&](const Finding& finding) { return std::ranges::count(used, finding.gpu) == 0; });
  report.checks = std::move(judged.checks);
  report.kernel_log = survey.passive.value().kernel_log.lines;
  for (Finding& finding : report.findings) weigh_blame(judged.failures, report.checks, finding);
  if (!report.findings.empty() && report.verdict.status == Status::fail)
    report.verdict.blame = report.findings[0].blame;

  // They may be older than this job, so they stand beside its failure and not in its place.
  for (Finding& sign : judged.failures) {
    const auto is_told = [&](const Finding& finding) {
      return finding.code == sign.code && finding.gpu == sign.gpu;
    };
    if (std::ranges::any_of(report.findings, is_told)) continue;
    sign.warning = true;
    sign.help.emplace_back("`gpudiag check` gives the whole picture");
    if (report.verdict.status == Status::pass)
      report.verdict = {Status::warn, sign.blame, report.verdict.summary + "; but " + sign.message};
    report.findings.push_back(std::move(sign));
  }
}

}  // namespace gpudiag
