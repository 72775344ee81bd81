#include "commands/job_evidence.h"

#include <algorithm>
#include <set>

#include "collect/watch/leftovers.h"
#include "diagnose/pipeline.h"
#include "diagnose/process/index_questions.h"
#include "diagnose/process/process_digest.h"
#include "diagnose/verdict.h"
#include "read/stored/heard_xids.h"
#include "read/stored/process_folder.h"

namespace gpudiag {
namespace {

Report report_alone(const JobProcess& process) {
  Report report = diagnose({.jobs = {{.processes = {process}}}});
  report.command = "exec";
  return report;
}

// From the report that stands in for files past `--evidence-limit`.
std::optional<ProcessDigest> saved_digest(const fs::path& folder) {
  const Result<MappedFile> file = MappedFile::open(folder / job_file::kReport);
  Result<Report> report = file ? parse_report(file->bytes()) : file.error();
  if (!report || !report->evidence || report->processes.empty()) return std::nullopt;
  // Who waited for whom is for the whole job to tell.
  std::erase_if(report->findings, is_of_the_whole_job);
  return ProcessDigest{.result = report->processes[0],
                       .findings = std::move(report->findings),
                       .used = std::move(report->evidence->used),
                       .gaps = std::move(report->evidence->missing),
                       .results_checked = report->program && report->program->results_checked};
}

JobProcess read_process(const fs::path& folder) {
  JobProcess process{.folder = folder.filename(), .digest = saved_digest(folder)};
  if (!process.digest) process.evidence = read_process_folder(folder);
  return process;
}

std::optional<int> pid_of(const JobProcess& process) {
  if (process.evidence) return process.evidence->witnessed.pid;
  return process.digest.value().result.value_or(ProcessResult()).pid;
}

}  // namespace

ProcessRules process_rules() { return {digest_of_process, report_alone, guilty_launch, index_questions}; }

JobEvidence lone_process(ProcessEvidence evidence) {
  JobEvidence job;
  job.processes.push_back({.evidence = std::move(evidence)});
  return job;
}

Result<JobEvidence> read_job_evidence(const fs::path& folder) {
  std::vector<fs::path> folders = files_in(folder);
  std::erase_if(folders, [](const fs::path& path) {
    return !path.filename().string().starts_with(job_file::kProcessPrefix) ||
           type_of(path) != fs::file_type::directory;
  });
  Result<Job> job = read_job(folder);
  if (!job && folders.empty()) return job.error();
  const bool is_unfinished = job && !job->program.outcome;
  if (!job) job = Job{.gaps = {{"how the job ended", job.error().message}}};

  std::vector<JobProcess> fresher;
  if (is_unfinished) fresher = collect_leftovers(folder, *job, process_rules());
  std::set<std::optional<int>> taken;
  for (const JobProcess& process : fresher) taken.insert(pid_of(process));

  std::error_code ignored;
  JobEvidence evidence{.folder = fs::canonical(folder, ignored).filename(),
                       .job = std::move(*job),
                       .heard = read_xids(folder / job_file::kXids)};
  for (const fs::path& path : folders) {
    JobProcess process = read_process(path);
    if (taken.contains(pid_of(process))) continue;
    if (evidence.processes.size() >= kMostWholeProcesses) condense(process);
    evidence.processes.push_back(std::move(process));
  }
  std::ranges::move(fresher, std::back_inserter(evidence.processes));
  return evidence;
}

}  // namespace gpudiag
