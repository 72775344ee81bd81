#include "diagnose/health/check_results.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "diagnose/health/check_table.h"
#include "diagnose/verdict.h"

namespace gpudiag {
namespace {

std::string gpu_in_words(const CheckEvidence& evidence, const Gpu& gpu) {
  if (evidence.capture_lacks_numbers) return "the GPU at " + gpu.pci_address;
  const int nodes_index = gpu.nvml_index.value_or(gpu.index);
  return fmt::format("GPU {}{}", gpu.index,
                     nodes_index == gpu.index ? "" : fmt::format(" (nvidia-smi's {})", nodes_index));
}

Finding finding_from(const Judgement& judgement, const CheckEvidence& evidence, const Gpu* gpu) {
  Finding finding = judgement.finding;
  finding.message = judgement.detail;
  finding.warning = judgement.status == Status::warn;
  finding.inconclusive = judgement.status == Status::unknown && status_of(finding) == Status::fail;
  finding.host = evidence.survey.node.host;
  if (!judgement.port.empty()) finding.message = fmt::format("port {}: {}", judgement.port, judgement.detail);
  if (gpu == nullptr) return finding;
  finding.gpu = gpu->uuid;
  finding.message = fmt::format("{}: {}", gpu_in_words(evidence, *gpu), judgement.detail);
  std::vector<std::string> facts;
  for (const auto& [label, value] : {std::pair("", gpu->name),
                                     {"at ", gpu->pci_address},
                                     {"serial ", gpu->serial},
                                     {"VBIOS ", gpu->vbios}}) {
    if (!value.empty()) facts.push_back(label + value);
  }
  if (!facts.empty()) finding.notes.push_back(fmt::format("it is the {}", fmt::join(facts, ", ")));
  return finding;
}

void add(const CheckEvidence& evidence, Judgement judgement, const Gpu* gpu, CheckResults& results) {
  Check& check = results.checks.back();
  const Status status = judgement.status == Status::unknown ? Status::skipped : judgement.status;
  check.status = worse_of(check.status, status);
  check.results.push_back({gpu != nullptr ? std::optional(gpu->index) : std::nullopt, status,
                           judgement.detail, judgement.value, judgement.limit, judgement.unit,
                           judgement.finding.help.empty() ? "" : judgement.finding.help[0], judgement.port});
  if (judgement.finding.code.empty()) return;
  judgement.finding.check = check.name;
  const Finding& finding = check.findings.emplace_back(finding_from(judgement, evidence, gpu));
  if (status == Status::skipped) {
    results.doubts.push_back(finding);
  } else {
    (finding.warning ? results.warnings : results.failures).push_back(finding);
  }
}

}  // namespace

CheckResults apply_checks(const CheckEvidence& evidence) {
  CheckResults results;
  for (const CheckKind& kind : all_checks()) {
    if (!evidence.plan.has(kind.name)) continue;
    results.checks.push_back({std::string(kind.name), Status::skipped});
    for (const Gpu& gpu : evidence.survey.node.gpus) {
      if (kind.of_gpu != nullptr) add(evidence, kind.of_gpu(GpuFacts(evidence, gpu)), &gpu, results);
    }
    if (const std::optional<Judgement> judgement =
            kind.of_node != nullptr ? kind.of_node(evidence) : std::nullopt)
      add(evidence, *judgement, nullptr, results);
    if (kind.of_host != nullptr) {
      for (const Judgement& judgement : kind.of_host(evidence)) add(evidence, judgement, nullptr, results);
    }
    if (results.checks.back().results.empty())
      add(evidence, skip("there is no GPU to check"), nullptr, results);
  }
  // A GPU that has failed explains a driver that does not start.
  std::ranges::stable_partition(results.failures,
                                [](const Finding& finding) { return finding.blame == Blame::hardware; });
  return results;
}

}  // namespace gpudiag
