#include "diagnose/blame.h"

#include <algorithm>

#include "knowledge/xids.h"

namespace gpudiag {
namespace {

using enum Sign::Kind;

bool has_any(const Finding& finding, std::initializer_list<Sign::Kind> kinds) {
  return std::ranges::find_first_of(finding.signs, kinds, {}, &Sign::kind) != finding.signs.end();
}

bool clears_the_gpu(const Sign& sign) {
  return sign.kind == program_xid || sign.kind == many_gpus || sign.kind == passed_checks;
}

void make_at_most_likely(Finding& finding) {
  finding.confidence = std::max(finding.confidence, Confidence::likely);
}

void resolve(Finding& finding) {
  if (gpu_is_in_doubt(finding) || has_any(finding, {stray_gpu_error})) {
    std::erase_if(finding.signs, clears_the_gpu);
    make_at_most_likely(finding);
  }
  if (gpu_is_in_doubt(finding) && finding.blame == Blame::application) finding.blame = Blame::undetermined;
  if (has_any(finding, {program_xid, many_gpus}) && finding.blame == Blame::undetermined) {
    finding.blame = Blame::application;
    make_at_most_likely(finding);
  }
  if (has_any(finding, {clocks_differ})) make_at_most_likely(finding);
  for (const Sign& sign : finding.signs) finding.notes.push_back(sign.note);
}

}  // namespace

void add_sign(Finding& finding, Sign::Kind kind, std::string note) {
  std::erase_if(finding.signs, [&](const Sign& sign) { return sign.kind == kind; });
  finding.signs.push_back({kind, std::move(note)});
}

bool gpu_is_in_doubt(const Finding& finding) {
  return has_any(finding, {gpu_error, failed_check, suspect_gpu});
}

bool is_the_gpus_own(const Finding& finding) {
  return finding.blame == Blame::hardware || code::is_gpu_fault(finding.code) ||
         code::kSuspectGpu == finding.code;
}

bool needs_repair(const Finding& finding) {
  if (!is_the_gpus_own(finding)) return false;
  return !finding.xid || needs_repair(*finding.xid, finding.cause == kNeedsReset);
}

std::string last_seen(const Finding& finding) {
  return std::max({finding.time, finding.last_time, finding.not_after});
}

void resolve_blame(const Evidence& /*evidence*/, Diagnosis& diagnosis) {
  for (Claim& claim : diagnosis.claims) resolve(claim.finding);
}

}  // namespace gpudiag
