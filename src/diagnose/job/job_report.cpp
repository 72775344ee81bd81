#include "diagnose/job/job_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/scratch_folder.h"
#include "base/words.h"
#include "collect/watch/collector.h"
#include "contract/recording_format.h"
#include "diagnose/health/node_health.h"
#include "diagnose/health/node_rules.h"
#include "diagnose/job/job_rules.h"
#include "diagnose/job/xid_rules.h"
#include "diagnose/log/log_rules.h"
#include "diagnose/process/diagnose.h"
#include "diagnose/process/fault_rules.h"
#include "gpudiag/commands.h"
#include "knowledge/codes.h"
#include "model/launch_progress.h"
#include "read/stored/heard_xids.h"
#include "read/stored/process_folder.h"
#include "read/symbols/signature.h"
#include "read/symbols/source_text.h"

namespace gpudiag {
namespace {

using State = ProcessResult::State;

std::string gpu_of(const Recording& recording, const Finding& finding) {
  const auto launch = std::ranges::find(
      recording.launches, finding.kernel ? finding.kernel->launch : std::nullopt, &Launch::number);
  if (launch != recording.launches.end() && recording.gpus.contains(launch->context))
    return recording.gpus.at(launch->context);
  const auto same = [&](const auto& context) { return context.second == recording.gpus.begin()->second; };
  return !recording.gpus.empty() && std::ranges::all_of(recording.gpus, same) ? recording.gpus.begin()->second
                                                                              : "";
}

// The collective that the process waits in, if that is all that is wrong with it.
std::optional<std::string> collective_of(const ProcessEvidence& evidence,
                                         const std::vector<Finding>& findings) {
  if (!findings.empty() && code::kKernelUnfinished != findings[0].code) return std::nullopt;
  if (evidence.dump && !evidence.dump->grids.empty()) {
    const std::vector<Grid>& grids = evidence.dump->grids;
    return std::ranges::all_of(grids, is_collective, &Grid::kernel) ? std::optional(grids[0].kernel)
                                                                    : std::nullopt;
  }
  if (!evidence.recording || (evidence.outcome && evidence.outcome->succeeded()) ||
      !waits_in_collective(*evidence.recording))
    return std::nullopt;
  return unfinished_launches(*evidence.recording, std::nullopt).launches.at(0)->kernel;
}

std::optional<double> failure_time(const ProcessEvidence& evidence, const Finding& finding) {
  if (evidence.witnessed.dumped_at) return evidence.witnessed.dumped_at;
  if (evidence.witnessed.start_error_at) return evidence.witnessed.start_error_at;
  if (const std::optional<Recording>& recording = evidence.recording; recording && finding.surfaced_at) {
    if (recording->fault) return seconds_of(*recording->fault);
    const auto refusal = std::ranges::find(recording->refusals, finding.surfaced_at->error,
                                           [](const Refusal& r) { return r.call.error; });
    if (refusal != recording->refusals.end()) return seconds_of(refusal->call);
  }
  return evidence.witnessed.ended_at;
}

// Programs try CUDA in a child, and go on without it.
bool only_looked_for_a_gpu(const Report& part) {
  return !part.findings.empty() && part.findings[0].surfaced_at &&
         part.findings[0].surfaced_at->call == "cuInit";
}

// A job may try a size in a child, and go on with a smaller one. A fault is never tried on purpose.
void excuse_refusals(Report& part) {
  for (Finding& finding : part.findings) {
    if (finding.warning || !finding.surfaced_at || format::is_sticky(finding.surfaced_at->error)) continue;
    finding.warning = true;
    finding.notes.emplace_back("its process failed, but the job went on; if it expected that, all is well");
  }
}

void add_job_processes(const Job& job, Report& report) {
  for (const int rank : job.finished_ranks)
    report.processes.push_back({.host = job.host, .rank = rank, .ranks = job.ranks, .summary = "ended well"});
  const std::optional<Outcome>& outcome = job.program.outcome;
  // Under a launcher, a rank counts even if it failed before it started CUDA.
  if (job.rank && outcome && report.processes.empty()) {
    report.processes.push_back({.host = job.host,
                                .rank = job.rank,
                                .ranks = job.ranks,
                                .state = outcome->succeeded() ? State::finished : State::ended,
                                .summary = words::ending(*outcome),
                                .unix_seconds = job.ended_at});
  }
  if (!outcome || !outcome->succeeded() || !report.findings.empty()) return;
  // Programs kill their own workers, and launchers that restart one have dealt with it.
  std::erase_if(report.processes,
                [](const ProcessResult& process) { return process.state != State::finished; });
}

// A program that succeeded has dealt with what it printed, unless that cannot be dealt with.
void weigh_output(const Job& job, bool failed, Report& report) {
  if (!job.output) return;
  const Verdict before = report.verdict;
  weigh_logs(*job.output, report, [&](Finding& finding) {
    if (finding.host.empty() && (job.rank || !finding.rank)) finding.host = job.host;
    if (!finding.rank && !code::is_wait(finding.code)) finding.rank = job.rank;
    finding.warning |= !failed;
    std::erase_if(finding.help, [](const std::string& help) { return help.starts_with("`gpudiag exec"); });
    return failed || code::is_kernel_fault(finding.code) || code::is_gpu_fault(finding.code) ||
           code::is_compiler_failure(finding.code);
  });
  if (failed && !report.findings.empty() && report.findings[0].warning) report.verdict = before;
}

// Takes in the rings that the job's own gpudiag never got to.
std::vector<Report> unfinished_parts(const fs::path& folder, Job& job) {
  const Result<ScratchFolder> scratch = ScratchFolder::create();
  const bool here = job.host == host_name() && is_there(job.live_folder);
  if (!here) {
    job.gaps.push_back(
        {"the recordings of the processes that were running",
         fmt::format("gpudiag did not finish; they were in `{}` on {}", job.live_folder, job.host)});
  }
  if (!scratch) job.gaps.push_back({"the processes that were running", scratch.error().message});
  if (!scratch) return {};
  ProcessTable table(here ? job.live_folder : "", folder / job_file::kIncoming);
  table.update();
  Collector collector(scratch->path(), job, 0, true);
  for (auto& [pid, process] : table.processes()) {
    process.witnessed.ended_at.reset();
    if (process.ended || !here)
      process.witnessed.host_memory.clear();  // The id may be another process's by now.
    process.replaced = false;
    collector.finish(table, process, process.outcome());
  }
  return collector.parts();
}

}  // namespace

Report report_process_evidence(const ProcessEvidence& evidence, const fs::path& name) {
  const Witnessed& witnessed = evidence.witnessed;
  const std::optional<Recording>& recording = evidence.recording;
  Report part{.findings = diagnose(evidence), .evidence = EvidenceSummary{.missing = evidence.gaps}};
  for (const std::string& file : evidence.used) part.evidence->used.push_back(name / file);
  if (!evidence.value_checks.empty()) part.program = {.results_checked = true};

  ProcessResult process{witnessed.host,
                        witnessed.pid,
                        recording ? recording->rank : std::nullopt,
                        recording ? recording->ranks : std::nullopt,
                        State::running,
                        "was still running",
                        witnessed.ended_at};
  if (evidence.outcome) {
    process.state = evidence.outcome->succeeded() ? State::finished : State::ended;
    process.summary = words::ending(*evidence.outcome);
  }
  if (const std::optional<std::string> collective = collective_of(evidence, part.findings)) {
    process.state = State::waiting;
    process.summary = fmt::format("was waiting in `{}`", bare_name(demangle(*collective)));
    part.findings.clear();
  } else if (!part.findings.empty() && !part.findings[0].warning) {
    process.state = State::failed;
    process.summary = "failed too: " + part.findings[0].message;
    process.unix_seconds = failure_time(evidence, part.findings[0]);
  }
  for (Finding& finding : part.findings) {
    finding.host = process.host;
    finding.rank = process.rank;
    finding.pid = process.pid;
    if (recording) finding.gpu = gpu_of(*recording, finding);
  }
  part.processes = {process};
  part.verdict.summary = process.summary;
  return part;
}

Report report_process_folder(const fs::path& folder) {
  if (const Result<MappedFile> saved = MappedFile::open(folder / job_file::kReport)) {
    if (Result<Report> part = parse_report(saved->bytes());
        part && part->evidence && !part->processes.empty())
      return std::move(*part);
  }
  return report_process_evidence(read_process_folder(folder), folder.filename());
}

Report report_job(const fs::path& folder, const Job& job, std::vector<Report> parts) {
  Report report{.program = job.program,
                .tool_version = std::string(tool_version()),
                .time = job.time,
                .node = job.node,
                .evidence = EvidenceSummary{.missing = job.gaps}};
  const std::optional<Outcome>& outcome = job.program.outcome;
  const bool failed = outcome && !outcome->succeeded();
  for (Report& part : parts) {
    const bool ranked = part.processes.at(0).rank || (job.rank && job.program.processes == 1);
    if (only_looked_for_a_gpu(part) && (!failed || (!ranked && !job.gpus.empty()))) continue;
    if (!failed && !ranked) excuse_refusals(part);
    report.program->results_checked |= part.program && part.program->results_checked;
    part.program.reset();
    merge_into(report, std::move(part));
  }
  const HeardXids heard = read_xids(folder / job_file::kXids);
  report.xids = heard.xids;
  if (!report.findings.empty() && !heard.error.empty())
    report.evidence->missing.push_back({"the Xids", heard.error});
  weigh_xids(heard.listening_to, job.gpus, job.host, report);

  if (job.program.processes == 0 && job.node && failed) {
    if (std::optional<Finding> finding = unstarted_driver(*job.node, job.driver_wanted, job.version_asked)) {
      finding->host = job.host;
      finding->rank = job.rank;
      report.findings.push_back(std::move(*finding));
    }
  }
  add_job_processes(job, report);
  report.program->gpus = job.gpus;
  report.program->host = job.host;
  for (ProcessResult& process : report.processes) process.job_started_at = job.program.started_at;
  if (report.node && !report.findings.empty()) {
    for (Gpu& gpu : report.node->gpus) gpu.selected = gpu.uuid == report.findings[0].gpu;
  }
  judge_job(report);
  weigh_output(job, failed, report);
  if (job.node && job.passive)
    weigh_health({.node = *job.node, .probe = {.exit_status = 0}, .passive = job.passive}, job.gpus, report);
  return report;
}

Result<Report> explain_job(const fs::path& folder) {
  Result<Job> job = read_job(folder);
  const auto is_process = [](const fs::path& path) {
    return path.filename().string().starts_with(job_file::kProcessPrefix);
  };
  if (!job && std::ranges::none_of(files_in(folder), is_process)) return job.error();
  const bool unfinished = job && !job->program.outcome;
  if (!job) job = Job{.gaps = {{"how the job ended", job.error().message}}};
  std::vector<Report> parts = unfinished ? unfinished_parts(folder, *job) : std::vector<Report>();
  const auto is_fresher = [&](const Report& sealed) {
    return std::ranges::any_of(
        parts, [&](const Report& part) { return part.processes.at(0).pid == sealed.processes.at(0).pid; });
  };
  std::vector<Report> sealed;
  for (const fs::path& path : files_in(folder)) {
    if (!is_process(path)) continue;
    if (Report part = report_process_folder(path); !part.processes.empty() && !is_fresher(part))
      sealed.push_back(std::move(part));
  }
  std::ranges::move(parts, std::back_inserter(sealed));
  return report_job(folder, *job, std::move(sealed));
}

}  // namespace gpudiag
