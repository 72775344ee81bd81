#include "diagnose/job/job_claims.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/enum_names.h"
#include "base/words.h"
#include "diagnose/fleet/across_jobs.h"
#include "diagnose/verdict.h"

namespace gpudiag {
namespace {

std::string watched_text(const Program& program) {
  if (program.processes == 0) return "no process was seen to start CUDA";
  return fmt::format("watched {} launch{} of {} process{} in {} mode", words::number(program.launches),
                     program.launches == 1 ? "" : "es", words::number(program.processes),
                     program.processes == 1 ? "" : "es", name_of(program.mode));
}

void add_sanitizers_extent(const Program& program, JobAccount& job) {
  const std::string found = fmt::format("compute-sanitizer's {} reported no error", program.sanitizer);
  if (!program.outcome || !program.outcome->succeeded()) {
    const std::string ending = program.outcome ? words::ending(*program.outcome) : "has not ended";
    job.doubts.push_back({Status::unknown, fmt::format("the program {}; {}", ending, found)});
  } else if (!std::ranges::all_of(job.files.missing, &Gap::harmless)) {
    job.doubts.push_back({Status::unknown, found + ", but it may not have checked everything"});
  } else {
    job.assurance = found + "; its other tools were not run";
  }
}

// How far the lack of a finding goes: to a pass, or only to a doubt.
void add_extent(const Program& program, JobAccount& job) {
  const bool whole = std::ranges::all_of(job.files.missing, &Gap::harmless);
  const std::string watched = watched_text(program);
  const std::string found = whole ? "no GPU failure was recorded" : "what was recorded shows no GPU failure";
  if (!program.outcome || !program.outcome->succeeded()) {
    const std::string ending = program.outcome ? "the program " + words::ending(*program.outcome)
                                               : "gpudiag did not see the program end";
    constexpr std::string_view kNext =
        "; races, reads of memory that was never set, and small overruns raise no fault and were not "
        "watched: for a "
        "wrong result, try `--guard`, then `--sanitize race` and `--sanitize uninit`";
    const bool may_have_a_wrong_result =
        program.launches != 0 && program.outcome && program.outcome->exit_status;
    job.doubts.push_back(
        {Status::unknown, fmt::format("{}; {}{}", ending, program.processes == 0 ? watched : found,
                                      may_have_a_wrong_result ? kNext : "")});
  } else if (program.processes == 0) {
    job.assurance = watched;
  } else {
    job.assurance = fmt::format("{}: {}; {}", watched, found,
                                program.results_checked ? "the results that the program checked are right"
                                                        : "results were not checked");
    if (!whole) job.doubts.push_back({Status::warn, job.assurance});
  }
}

Claim claim_in(const JobAccount& job, const Finding& finding) {
  Claim claim = claim_of(finding);
  for (const Claim& earlier : job.earlier_roots) {
    const Finding& then = earlier.finding;
    if (then.code != finding.code || then.message != finding.message || then.warning != finding.warning)
      continue;
    claim.status = earlier.status;
    claim.summary = earlier.summary;
  }
  const bool is_only_the_nodes = job.program && finding.warning && !finding.check.empty();
  if (is_only_the_nodes && !job.assurance.empty()) claim.summary = job.assurance + "; but " + finding.message;
  return claim;
}

std::string name_of_job(const JobAccount& job) {
  if (!job.program) return job.files.used.empty() ? "a process" : job.files.used[0];
  const Program& program = *job.program;
  return (program.job.empty() ? "a job" : "job " + program.job) +
         (program.host.empty() ? "" : " on " + program.host);
}

void add_to_fleet(JobAccount& job, Diagnosis& diagnosis) {
  for (Finding& finding : job.findings) {
    if (finding.time.empty() && finding.not_after.empty()) finding.time = job.time;
    if (job.program && !job.program->job.empty())
      finding.notes.push_back("it was in job " + job.program->job);
  }
  for (Doubt& doubt : job.doubts) doubt.summary = fmt::format("in {}: {}", name_of_job(job), doubt.summary);
  // A fleet's report lists its logs, but not its thousands of reports.
  EvidenceSummary& files = diagnosis.report.evidence.value();
  if (job.is_of_logs) files.used = job.files.used;
}

void describe(JobAccount& job, Diagnosis& diagnosis) {
  Report& report = diagnosis.report;
  if (job.node && job.program && !job.findings.empty()) {
    for (Gpu& gpu : job.node->gpus) gpu.selected = gpu.uuid == job.findings[0].gpu;
  }
  report.program = std::move(job.program);
  report.processes = std::move(job.processes);
  // It is there for joining the reports of a job's ranks or nodes, which one on so many has done.
  constexpr std::size_t kMostWithActivity = 256;
  if (report.processes.size() > kMostWithActivity) {
    for (ProcessResult& process : report.processes) process.activity.reset();
  }
  report.ranks_not_seen = std::move(job.ranks_not_seen);
  report.xids = std::move(job.xids);
  report.time = std::move(job.time);
  report.node = std::move(job.node);
  report.checks = std::move(job.checks);
  report.kernel_log = std::move(job.kernel_log);
  report.evidence = std::move(job.files);
  diagnosis.assurance = std::move(job.assurance);
}

}  // namespace

void claim_job_findings(const Evidence& /*evidence*/, Diagnosis& diagnosis) {
  if (diagnosis.is_fleet) diagnosis.report.evidence.emplace();
  for (JobAccount& job : diagnosis.jobs) {
    if (job.program && job.program->mode == Mode::sanitize) {
      add_sanitizers_extent(*job.program, job);
    } else if (job.program) {
      add_extent(*job.program, job);
    }
    if (diagnosis.is_fleet) add_to_fleet(job, diagnosis);
    for (const Finding& finding : job.findings) {
      Claim& claim = diagnosis.claims.emplace_back(claim_in(job, finding));
      if (diagnosis.is_fleet) claim.site = site_in(job, finding);
    }
    std::ranges::move(job.doubts, std::back_inserter(diagnosis.doubts));
    if (!diagnosis.is_fleet) describe(job, diagnosis);
  }
}

}  // namespace gpudiag
