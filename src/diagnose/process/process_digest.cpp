#include "diagnose/process/process_digest.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/words.h"
#include "diagnose/process/fault_rules.h"
#include "diagnose/process/launch_facts.h"
#include "diagnose/process/process_rules.h"
#include "diagnose/process/refusal_rules.h"
#include "knowledge/codes.h"
#include "model/launch_progress.h"
#include "read/symbols/signature.h"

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

std::optional<Activity> activity_of(const ProcessEvidence& evidence) {
  Activity activity{.stacks = evidence.witnessed.stacks};
  const std::optional<Recording>& recording = evidence.recording;
  if (!recording || (recording->ranks <= 1 && recording->communicators.empty()))
    return activity.stacks.empty() ? std::nullopt : std::optional(activity);
  activity.communicators = recording->communicators;
  for (Communicator& communicator : activity.communicators) {
    activity.shows_starts |= std::ranges::any_of(
        communicator.calls, [](const Collective& call) { return call.started_at.has_value(); });
    keep_telling_calls(communicator);
    for (Collective& call : communicator.calls)
      call.site = add_site(source_of(evidence, recording->collective_sites.at(call.site.value())), activity);
  }
  // The launches of a backward pass have no line.
  for (auto launch = recording->launches.rbegin();
       launch != recording->launches.rend() && !has_line(activity.last_launch); ++launch)
    activity.last_launch = source_of(evidence, launch->site);
  return activity;
}

ProcessResult result_of(const ProcessEvidence& evidence, const std::vector<Finding>& findings) {
  const Witnessed& witnessed = evidence.witnessed;
  const std::optional<Recording>& recording = evidence.recording;
  ProcessResult process{.host = witnessed.host,
                        .pid = witnessed.pid,
                        .rank = recording ? recording->rank : std::nullopt,
                        .ranks = recording ? recording->ranks : std::nullopt,
                        .state = State::running,
                        .summary = "was still running",
                        .unix_seconds = witnessed.ended_at,
                        .activity = activity_of(evidence)};
  if (evidence.outcome) {
    process.state = evidence.outcome->succeeded() ? State::finished : State::ended;
    process.summary = words::ending(*evidence.outcome);
    process.exit_status = evidence.outcome->exit_status;
  }
  if (const std::optional<std::string> collective = collective_of(evidence, findings)) {
    process.state = State::waiting;
    process.summary = fmt::format("was waiting in `{}`", bare_name(demangle(*collective)));
  } else if (!findings.empty() && !findings[0].warning) {
    process.state = State::failed;
    process.summary = "failed too: " + findings[0].message;
    process.unix_seconds = failure_time(evidence, findings[0]);
  }
  return process;
}

}  // namespace

ProcessDigest digest_of_process(const ProcessEvidence& evidence, const std::string& folder) {
  ProcessDigest digest{.findings = find_failures(evidence),
                       .gaps = evidence.gaps,
                       .results_checked = !evidence.value_checks.empty() || !evidence.line_checks.empty(),
                       .software = evidence.software};
  for (const std::string& file : evidence.used)
    digest.used.push_back(folder.empty() ? file : fmt::format("{}/{}", folder, file));
  if (const std::optional<Dump>& dump = evidence.dump; dump && dump->gpu)
    digest.node = {.driver = dump->driver, .gpus = {*dump->gpu}};
  const bool was_watched = evidence.witnessed.pid || evidence.outcome;
  if (!was_watched) return digest;

  const ProcessResult& process = digest.result.emplace(result_of(evidence, digest.findings));
  if (process.state == State::waiting) digest.findings.clear();
  if (evidence.witnessed.other_plugin && process.state != State::finished)
    digest.gaps.push_back({"the collectives",
                           "NCCL takes one profiler plugin, and was left the one that this site or "
                           "NCCL_PROFILER_PLUGIN gives it",
                           true});
  const auto place = [&](Finding& finding) {
    finding.host = process.host;
    finding.rank = process.rank;
    finding.pid = process.pid;
    if (evidence.recording) finding.gpu = gpu_of(*evidence.recording, finding);
  };
  std::ranges::for_each(digest.findings, place);
  if (process.state == State::ended || process.state == State::finished)
    digest.outlived_shortage = account_of_shortage(evidence);
  if (digest.outlived_shortage) place(*digest.outlived_shortage);
  return digest;
}

void condense(JobProcess& process) {
  if (!process.digest) process.digest = digest_of_process(process.evidence.value(), process.folder);
  process.evidence.reset();
}

}  // namespace gpudiag
