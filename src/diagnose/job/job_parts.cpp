#include "diagnose/job/job_parts.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/words.h"
#include "contract/recording_format.h"
#include "diagnose/health/node_rules.h"
#include "diagnose/process/process_digest.h"
#include "knowledge/codes.h"

namespace gpudiag {
namespace {

using State = ProcessResult::State;

// Programs try CUDA in a child, and go on without it.
bool only_looked_for_a_gpu(const ProcessDigest& digest) {
  return !digest.findings.empty() && digest.findings[0].surfaced_at &&
         digest.findings[0].surfaced_at->call == "cuInit";
}

// A job may try a size in a child, and go on with a smaller one. A fault is never tried on purpose.
void excuse_refusals(ProcessDigest& digest) {
  for (Finding& finding : digest.findings) {
    const bool is_a_refusal =
        finding.surfaced_at ? !format::is_sticky(finding.surfaced_at->error) : finding.memory.has_value();
    if (finding.warning || !is_a_refusal) continue;
    finding.warning = true;
    finding.notes.emplace_back("its process failed, but the job went on; if it expected that, all is well");
  }
}

void take_digest(ProcessDigest digest, JobAccount& part) {
  const std::string& name = part.evidence->name;
  if (digest.result) part.processes.push_back(std::move(*digest.result));
  if (digest.software.size() > part.software.size()) part.software = std::move(digest.software);
  std::ranges::move(digest.findings, std::back_inserter(part.findings));
  if (digest.outlived_shortage) part.outlived_shortages.push_back(std::move(*digest.outlived_shortage));
  std::ranges::move(digest.gaps, std::back_inserter(part.files.missing));
  for (const std::string& file : digest.used)
    part.files.used.push_back(name.empty() ? file : fmt::format("{}/{}", name, file));
}

ProcessDigest digest_for(const JobProcess& process) {
  return process.digest ? *process.digest : digest_of_process(process.evidence.value(), process.folder);
}

void add_ranks_without_evidence(const Job& job, JobAccount& part) {
  for (const int rank : job.finished_ranks)
    part.processes.push_back({.host = job.host, .rank = rank, .ranks = job.ranks, .summary = "ended well"});
  for (ProcessResult process : job.without_cuda) {
    process.host = job.host;
    part.processes.push_back(std::move(process));
  }
  const std::optional<Outcome>& outcome = job.program.outcome;
  // Under a launcher, a rank counts even if it failed before it started CUDA.
  if (job.rank && outcome && part.processes.empty()) {
    part.processes.push_back({.host = job.host,
                              .rank = job.rank,
                              .ranks = job.ranks,
                              .state = outcome->succeeded() ? State::finished : State::ended,
                              .summary = words::ending(*outcome),
                              .unix_seconds = job.ended_at});
  }
}

void examine_job(const Job& job, JobAccount& part) {
  Program& program = part.program.emplace(job.program);
  program.gpus = job.gpus;
  program.host = job.host;
  part.time = job.time;
  part.node = job.node;
  part.files.missing = job.gaps;
  if (job.output) part.logs = {&*job.output};
  const bool failed = has_failed(job);
  for (const JobProcess& process : part.evidence->processes) {
    ProcessDigest digest = digest_for(process);
    const bool is_a_rank = (digest.result && digest.result->rank) || (job.rank && job.program.processes == 1);
    const bool others_found_a_gpu = !is_a_rank && !job.gpus.empty();
    if (only_looked_for_a_gpu(digest) && (!failed || others_found_a_gpu)) continue;
    if (!failed && !is_a_rank) excuse_refusals(digest);
    program.results_checked |= digest.results_checked;
    take_digest(std::move(digest), part);
  }
  add_ranks_without_evidence(job, part);
  for (ProcessResult& process : part.processes) process.job_started_at = job.program.started_at;
}

// Finding nothing is a pass only when the evidence is whole and the program is not known to have failed.
void examine_lone_process(ProcessDigest digest, JobAccount& part) {
  part.node = digest.node;
  part.assurance = digest.results_checked ? "no GPU failure was recorded, and the results are right"
                                          : "no GPU failure was recorded; the results were not checked";
  const State state = digest.result ? digest.result->state : State::finished;
  if (state == State::ended || state == State::running) {
    part.doubts.push_back(
        {Status::unknown,
         fmt::format("the process {}, and the evidence shows no GPU failure", digest.result->summary)});
  }
  if (digest.findings.empty() && !digest.gaps.empty() && state == State::finished) {
    digest.findings.push_back(
        {.code = code::kIncomplete,
         .message = "what there is of the evidence shows no failure, but some is missing"});
  }
  take_digest(std::move(digest), part);
}

}  // namespace

const Job* job_of(const JobAccount& part) {
  return part.evidence != nullptr && part.evidence->job ? &*part.evidence->job : nullptr;
}

bool has_failed(const Job& job) { return job.program.outcome && !job.program.outcome->succeeded(); }

void examine_processes(const Evidence& evidence, Diagnosis& diagnosis) {
  for (const JobEvidence& each : evidence.jobs) {
    JobAccount& part = diagnosis.parts.emplace_back(JobAccount{.evidence = &each});
    if (each.job) {
      examine_job(*each.job, part);
      continue;
    }
    for (const JobProcess& process : each.processes) examine_lone_process(digest_for(process), part);
  }
}

void add_unstarted_driver(const Evidence& /*evidence*/, Diagnosis& diagnosis) {
  for (JobAccount& part : diagnosis.parts) {
    const Job* job = job_of(part);
    if (job == nullptr || job->program.processes != 0 || !job->node || !has_failed(*job)) continue;
    if (std::optional<Finding> finding =
            unstarted_driver(*job->node, job->driver_wanted, job->version_asked)) {
      finding->host = job->host;
      finding->rank = job->rank;
      part.findings.push_back(std::move(*finding));
    }
  }
}

}  // namespace gpudiag
