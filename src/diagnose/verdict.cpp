#include "diagnose/verdict.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "knowledge/codes.h"

namespace gpudiag {
namespace {

std::string summary_of(const Claim& root) {
  if (!root.summary.empty()) return root.summary;
  const Finding& finding = root.finding;
  const bool is_the_ranks_own = !code::is_wait(finding.code) && !is_of_the_whole_job(finding);
  return finding.rank && is_the_ranks_own ? fmt::format("rank {}: {}", *finding.rank, finding.message)
                                          : finding.message;
}

Verdict verdict_of(const Diagnosis& diagnosis) {
  Verdict verdict{Status::pass, Blame::none, diagnosis.assurance};
  if (!diagnosis.claims.empty()) {
    const Claim& root = diagnosis.claims[0];
    verdict = {root.status, root.finding.blame, summary_of(root)};
  }
  for (const Doubt& doubt : diagnosis.doubts) {
    if (precedence_of(doubt.status) < precedence_of(verdict.status))
      verdict = {doubt.status, doubt.status == Status::warn ? Blame::none : Blame::undetermined,
                 doubt.summary};
  }
  return verdict;
}

}  // namespace

Status status_of(const Finding& finding) {
  if (finding.warning) return Status::warn;
  const bool is_open =
      finding.inconclusive || finding.confidence == Confidence::possible || code::kIncomplete == finding.code;
  return is_open ? Status::unknown : Status::fail;
}

bool is_of_the_whole_job(const Finding& finding) {
  return !finding.ranks.empty() ||
         code::is_among(finding.code, {code::kProgramFailed, code::kCollectiveTimeout,
                                       code::kCollectiveMismatch, code::kJobStalled});
}

Claim claim_of(Finding finding) {
  const Status status = status_of(finding);
  return {std::move(finding), status};
}

int precedence_of(Status status) {
  constexpr std::array kOrder = {Status::fail, Status::unknown, Status::warn, Status::pass};
  return static_cast<int>(std::ranges::find(kOrder, status) - kOrder.begin());
}

Status worse_of(Status one, Status other) {
  constexpr std::array kOrder = {Status::fail, Status::warn, Status::unknown, Status::pass, Status::skipped};
  return std::ranges::find(kOrder, one) < std::ranges::find(kOrder, other) ? one : other;
}

Report conclude(Diagnosis diagnosis) {
  std::ranges::stable_sort(diagnosis.claims, {},
                           [](const Claim& claim) { return precedence_of(claim.status); });
  Report report = std::move(diagnosis.report);
  report.verdict = verdict_of(diagnosis);
  for (Claim& claim : diagnosis.claims) report.findings.push_back(std::move(claim.finding));
  // Ranks that were not seen matter only where one of them may hold the answer.
  if (report.verdict.status == Status::pass || report.verdict.status == Status::warn)
    report.ranks_not_seen.clear();
  return report;
}

}  // namespace gpudiag
