#include "diagnose/earlier_reports.h"

#include <algorithm>

#include "base/pattern.h"
#include "base/words.h"
#include "diagnose/verdict.h"
#include "knowledge/xids.h"

namespace gpudiag {
namespace {

struct OldNote {
  Pattern words;
  Sign::Kind kind;
};

const auto kOldNotes = std::to_array<OldNote>({
    {"^the driver raised .* then, so this may be the GPU's doing$", Sign::Kind::gpu_error},
    {"^the GPU fails the check `", Sign::Kind::failed_check},
    {"^other programs fail on this GPU too", Sign::Kind::suspect_gpu},
    {R"(^if Xid \d+ is from the same GPU and time)", Sign::Kind::stray_gpu_error},
    {"nothing points to the GPU$", Sign::Kind::program_xid},
    {"so it is the application and not a card$", Sign::Kind::many_gpus},
    {"^the GPU passes the passive health checks$", Sign::Kind::passed_checks},
    {"^by their own clocks", Sign::Kind::clocks_differ},
});
const Pattern kOldXid = R"(\(Xid (?P<xid>\d+)\)$)";
const Pattern kOldResetAsked = R"(^the driver asks for this .*(?:Reset|Reboot)|^an NVLink had a fatal error)";

void recover_fields(Finding& finding) {
  if (!finding.xid && code::is_gpu_fault(finding.code))
    finding.xid = words::to_number<int>(kOldXid.capture(finding.message, "xid"));
  if (finding.xid && kOldResetAsked.occurs_in(finding.message)) finding.cause = kNeedsReset;
  if (!finding.signs.empty()) return;
  for (const std::string& note : finding.notes) {
    for (const OldNote& old : kOldNotes) {
      if (old.words.occurs_in(note)) finding.signs.push_back({old.kind, note});
    }
  }
}

// What the joining of a job added is worked out anew, since more of its ranks may be here now.
void undo_joining(std::vector<Finding>& findings) {
  std::erase_if(findings,
                [](const Finding& finding) { return !finding.log && is_of_the_whole_job(finding); });
  for (Finding& finding : findings) {
    finding.knock_on.clear();
    std::erase_if(finding.signs, [](const Sign& sign) { return sign.kind == Sign::Kind::clocks_differ; });
  }
}

void keep_verdict(const Verdict& verdict, JobAccount& part) {
  if (!part.findings.empty() && status_of(part.findings[0]) == verdict.status) {
    part.earlier_roots.push_back({part.findings[0], verdict.status, verdict.summary});
  } else if (verdict.status == Status::fail) {  // With `--strict`, a warning fails.
    part.earlier_roots.push_back(
        {part.findings.empty() ? Finding() : part.findings[0], Status::fail, verdict.summary});
    part.doubts.push_back({Status::fail, verdict.summary});
  } else if (verdict.status == Status::pass) {
    part.assurance = verdict.summary;
  } else {
    part.doubts.push_back({verdict.status == Status::warn ? Status::warn : Status::unknown, verdict.summary});
  }
}

JobAccount part_of(const EarlierReport& earlier) {
  const Report& report = earlier.report;
  JobAccount part{.program = report.program,
                  .time = report.time,
                  .node = report.node,
                  .processes = report.processes,
                  .findings = findings_of(report),
                  .xids = report.xids,
                  .checks = report.checks,
                  .kernel_log = report.kernel_log,
                  .files = report.evidence.value_or(EvidenceSummary())};
  part.files.used = {earlier.name};
  for (Finding& finding : part.findings) {
    for (const Sign& sign : finding.signs) std::erase(finding.notes, sign.note);
  }
  if (!report.program) keep_verdict(report.verdict, part);
  // A report on very many ranks no longer has what its finding on their hang was made from.
  const bool has_lost_its_ranks = !part.findings.empty() && !part.findings[0].ranks.empty() &&
                                  std::ranges::none_of(report.processes, [](const ProcessResult& each) {
                                    return each.activity.has_value();
                                  });
  if (!report.processes.empty() && !has_lost_its_ranks) undo_joining(part.findings);
  for (ProcessResult& process : part.processes) {
    if (!process.job_started_at && report.program) process.job_started_at = words::from_utc(report.time);
  }
  return part;
}

}  // namespace

std::vector<Finding> findings_of(const Report& report) {
  std::vector<Finding> findings = report.findings;
  for (Finding& finding : findings) {
    recover_fields(finding);
    if (report.verdict.status == Status::unknown && status_of(finding) == Status::fail)
      finding.inconclusive = true;
  }
  return findings;
}

void take_earlier_reports(const Evidence& evidence, Diagnosis& diagnosis) {
  for (const EarlierReport& earlier : evidence.reports) {
    diagnosis.parts.push_back(part_of(earlier));
    diagnosis.parts.back().is_a_nodes = earlier.has_digest;
  }
  if (diagnosis.parts.size() != 1 || evidence.reports.size() != 1) return;
  // With nothing but logs beside it, a report keeps the part that is its command's own.
  const Report& only = evidence.reports[0].report;
  if (evidence.question.fleet || evidence.nodes.size() > 1) return;
  Report& report = diagnosis.report;
  report.replay = only.replay;
  report.redacted = only.redacted;
  report.cases = only.cases;
  report.health = only.health;
  report.fleet = only.fleet;
}

}  // namespace gpudiag
