#include "diagnose/job/job_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/enum_names.h"
#include "base/words.h"
#include "diagnose/job/host_clocks.h"
#include "diagnose/process/diagnose.h"
#include "knowledge/codes.h"

namespace gpudiag {
namespace {

using State = ProcessResult::State;
using Processes = std::vector<ProcessResult>;

// Ends are noticed late, and hosts' clocks differ. So a process with no GPU failure of its own is called the
// first only when it ended this much earlier.
constexpr double kClearlyEarlierSeconds = 2;
// One that ended long before, and that the job outlived, was likely dealt with.
constexpr double kLongAgoSeconds = 3600;
constexpr int kMostRanks = 1 << 20;

template <typename T>
void append(std::vector<T>& to, std::vector<T>& from) {
  std::ranges::move(from, std::back_inserter(to));
}

bool is_of(const Finding& finding, const ProcessResult& process) {
  return finding.host == process.host && finding.pid == process.pid && finding.rank == process.rank;
}

std::string name_of_process(const ProcessResult& process) {
  return process.rank ? fmt::format("rank {}", *process.rank) : words::process(std::nullopt, process.pid, "");
}

std::string ranks_not_seen(const Processes& processes) {
  std::set<int> seen;
  int ranks = 0;
  for (const ProcessResult& process : processes) {
    if (process.rank >= 0) seen.insert(*process.rank);
    ranks = std::max(ranks, process.ranks.value_or(0));
  }
  std::set<int> unseen;
  for (int rank = 0; rank < std::min(ranks, kMostRanks); ++rank) {
    if (!seen.contains(rank)) unseen.insert(unseen.end(), rank);
  }
  return words::ranges(unseen);
}

bool same_failure(const Finding& one, const Finding& other) {
  const auto kernel = [](const Finding& finding) { return finding.kernel ? finding.kernel->name : ""; };
  const auto place = [](const Finding& finding) {
    return finding.kernel ? finding.kernel->launched_from : Stack();
  };
  return ((one.pid && other.pid) || (one.log && other.log)) && place(one) == place(other) &&
         one.code == other.code && one.warning == other.warning && kernel(one) == kernel(other) &&
         one.source == other.source && (one.message == other.message || !one.source.empty());
}

// The GPU's own errors first, then failures by their time, then those that only a program's output shows,
// then what is only possible, then warnings.
void order_findings(const HostClocks& clocks, Report& report) {
  std::map<std::tuple<std::string, std::optional<int>, std::optional<int>>, double> times;
  for (const ProcessResult& process : report.processes)
    times.try_emplace({process.host, process.pid, process.rank}, clocks.time_of(process));
  const auto key = [&](const Finding& finding) {
    const auto time = times.find({finding.host, finding.pid, finding.rank});
    return std::tuple(finding.warning, finding.confidence == Confidence::possible,
                      code::kIncomplete == finding.code, finding.log && !finding.pid,
                      (finding.pid || finding.log) && time != times.end() ? time->second : 0);
  };
  std::ranges::stable_sort(report.findings, {}, key);
  std::vector<Finding> distinct;
  for (Finding& finding : report.findings) {
    if (std::ranges::none_of(distinct,
                             [&](const Finding& earlier) { return same_failure(earlier, finding); }))
      distinct.push_back(std::move(finding));
  }
  report.findings = std::move(distinct);
}

Finding about(const ProcessResult& process, code::Code code, std::string message) {
  Finding finding{.code = code,
                  .confidence = Confidence::likely,
                  .message = std::move(message),
                  .host = process.host,
                  .rank = process.rank,
                  .pid = process.pid};
  if (process.unix_seconds) finding.time = words::utc(*process.unix_seconds);
  return finding;
}

// `processes` are in the order of their times.
Finding collective_finding(const Report& report) {
  const Processes& all = report.processes;
  const ProcessResult& waiter = *std::ranges::find(all, State::waiting, &ProcessResult::state);
  std::set<std::optional<int>> waited;
  for (const ProcessResult& process : all) {
    if (process.state == State::waiting) waited.insert(process.rank);
  }
  Processes absent;
  std::ranges::copy_if(all, std::back_inserter(absent), [&](const ProcessResult& p) {
    return p.state != State::waiting && (waiter.rank ? p.rank && !waited.contains(p.rank) : true);
  });
  if (absent.empty()) {
    Finding finding{.code = code::kCollectiveTimeout,
                    .confidence = Confidence::likely,
                    .message = "every rank that was seen is waiting in a collective"};
    finding.help = {report.ranks_not_seen.empty()
                        ? "check that all ranks call the same collectives in the same order, and the network "
                          "(`NCCL_DEBUG=INFO`)"
                        : "the rank that did not join may be one that was not seen; give all nodes one "
                          "`--evidence` folder, and explain that"};
    return finding;
  }
  Finding finding =
      about(absent[0], code::kCollectiveTimeout,
            name_of_process(absent[0]) + " did not join a collective that others are waiting in");
  finding.notes = {fmt::format("it {}, with no collective on its GPU", absent[0].summary)};
  if (absent.size() > 1) {
    finding.confidence = Confidence::possible;
    finding.notes.push_back(fmt::format(
        "{} ranks in all were not waiting, and the collective need not include each of them", absent.size()));
  }
  finding.help = {
      "see what that rank's host code was doing: its own output, or its stack (`py-spy dump`, `gdb -p`)"};
  return finding;
}

// A finding for a first failure that is no GPU failure, or for a wait that no failure explains.
std::optional<Finding> first_cause(const HostClocks& clocks, const Report& report) {
  const Processes& all = report.processes;
  const auto time_of = [&](const ProcessResult& process) { return clocks.time_of(process); };
  const auto first = [&](State state) { return std::ranges::find(all, state, &ProcessResult::state); };
  const auto failed = first(State::failed);
  const bool explained = !report.findings.empty() && !report.findings[0].warning;
  if (explained && (failed == all.end() || !report.findings[0].pid)) return std::nullopt;
  if (!explained && first(State::waiting) != all.end()) return collective_finding(report);

  const double anchor = explained ? time_of(*failed) : 0;
  // A rank may have many processes, such as workers and restarts. It counts only if none of them fared
  // otherwise.
  std::set<std::optional<int>> fared_otherwise;
  for (const ProcessResult& process : all) {
    if (process.state != State::ended) fared_otherwise.insert(process.rank);
  }
  const auto is_candidate = [&](const ProcessResult& process) {
    return process.rank && !fared_otherwise.contains(process.rank) &&
           time_of(process) > anchor - kLongAgoSeconds;
  };
  const auto ended = std::ranges::find_if(all, is_candidate);
  const auto other_rank = [&](const ProcessResult& process) {
    return process.rank && process.rank != ended->rank;
  };
  if (ended == all.end() || std::ranges::none_of(all, other_rank) ||
      (explained &&
       (time_of(*ended) > anchor - kClearlyEarlierSeconds || !clocks.doubt(*ended, *failed).empty())))
    return std::nullopt;
  Finding finding = about(*ended, code::kProgramFailed,
                          fmt::format("{} was the first to fail: it {}, with no GPU failure on record",
                                      name_of_process(*ended), ended->summary));
  const auto next =
      std::ranges::find_if(all, [&](const ProcessResult& p) { return other_rank(p) && is_candidate(p); });
  if (next != all.end() && time_of(*next) - time_of(*ended) < 0.25) {
    finding.confidence = Confidence::possible;
    finding.notes = {fmt::format("{} ended at about the same time", name_of_process(*next))};
  }
  finding.help = {"see that rank's own output"};
  return finding;
}

std::string watched_text(const Program& program) {
  if (program.processes == 0) return "no process was seen to start CUDA";
  return fmt::format("watched {} launch{} of {} process{} in {} mode", words::number(program.launches),
                     program.launches == 1 ? "" : "es", words::number(program.processes),
                     program.processes == 1 ? "" : "es", name_of(program.mode));
}

Verdict verdict_without_findings(const Report& report) {
  const Program program = report.program.value_or(Program());
  const bool whole = !report.evidence || report.evidence->missing.empty();
  const std::string found = whole ? "no GPU failure was recorded" : "what was recorded shows no GPU failure";
  if (program.outcome && program.outcome->succeeded()) {
    if (program.processes == 0) return {Status::pass, Blame::none, watched_text(program)};
    return {whole ? Status::pass : Status::warn, Blame::none,
            fmt::format("{}: {}; {}", watched_text(program), found,
                        program.results_checked ? "the results that the program checked are right"
                                                : "results were not checked")};
  }
  return {Status::unknown, Blame::undetermined,
          fmt::format("{}; {}",
                      program.outcome ? "the program " + words::ending(*program.outcome)
                                      : "gpudiag did not see the program end",
                      program.processes == 0 ? watched_text(program) : found)};
}

Verdict job_verdict(const Report& report) {
  if (report.findings.empty()) return verdict_without_findings(report);
  const Verdict plain = verdict_without_findings(report);
  return report.findings[0].warning && plain.status == Status::unknown ? plain
                                                                       : verdict_on(report.findings[0]);
}

// Of ranks that failed alike, only the clocks tell which was first.
void weigh_clocks(const HostClocks& clocks, const Processes& all, Finding& root) {
  std::erase_if(root.notes, [](const std::string& note) { return note.starts_with("by their own clocks"); });
  const auto first =
      std::ranges::find_if(all, [&](const ProcessResult& process) { return is_of(root, process); });
  for (auto next = first; next != all.end(); ++next) {
    const std::string doubt = next->state == first->state ? clocks.doubt(*first, *next) : "";
    if (doubt.empty()) continue;
    root.confidence = std::max(root.confidence, Confidence::likely);
    root.notes.push_back(doubt);
    return;
  }
}

// Takes out the findings that only say, from a rank's output, that it waited for another.
std::vector<Finding> take_waits(std::vector<Finding>& findings) {
  const auto waits = std::ranges::stable_partition(findings, [](const Finding& finding) {
    return !finding.log || !code::is_wait(finding.code) || finding.blame != Blame::undetermined;
  });
  std::vector<Finding> taken(waits.begin(), waits.end());
  findings.erase(waits.begin(), waits.end());
  return taken;
}

}  // namespace

void merge_into(Report& report, Report part) {
  append(report.findings, part.findings);
  append(report.processes, part.processes);
  append(report.xids, part.xids);
  if (!report.evidence) report.evidence.emplace();
  if (part.evidence) {
    append(report.evidence->used, part.evidence->used);
    append(report.evidence->missing, part.evidence->missing);
  }
  if (!part.program) return;
  if (!report.program) {
    report.program = part.program;
    return;
  }
  Program& program = *report.program;
  program.processes += part.program->processes;
  program.launches += part.program->launches;
  append(program.gpus, part.program->gpus);
  if (program.host != part.program->host) program.host.clear();
  if (program.outcome && program.outcome->succeeded()) program.outcome = part.program->outcome;
}

void judge_job(Report& report) {
  const std::vector<Finding> waits = take_waits(report.findings);
  std::erase_if(report.findings, [](const Finding& finding) {
    return code::kProgramFailed == finding.code || code::kCollectiveTimeout == finding.code;
  });
  for (Finding& finding : report.findings) finding.knock_on.clear();
  const HostClocks clocks(report.processes);
  std::ranges::stable_sort(report.processes, {},
                           [&](const ProcessResult& p) { return std::pair(clocks.time_of(p), p.rank); });
  report.ranks_not_seen = ranks_not_seen(report.processes);
  order_findings(clocks, report);
  if (std::optional<Finding> cause = first_cause(clocks, report))
    report.findings.insert(report.findings.begin(), std::move(*cause));

  if (!waits.empty() && (report.findings.empty() || report.findings[0].warning))
    report.findings.insert(report.findings.begin(), waits[0]);
  if (!report.findings.empty() && !report.findings[0].warning) {
    const auto follows = [&](const ProcessResult& process) {
      const auto own = [&](const Finding& finding) { return !finding.warning && is_of(finding, process); };
      const bool untouched = process.state == State::finished || process.state == State::running;
      return !untouched && std::ranges::none_of(report.findings, own);
    };
    std::ranges::copy_if(report.processes, std::back_inserter(report.findings[0].knock_on), follows);
    weigh_clocks(clocks, report.processes, report.findings[0]);
  }
  report.verdict = job_verdict(report);
  if (report.verdict.status == Status::pass || report.verdict.status == Status::warn)
    report.ranks_not_seen.clear();
}

}  // namespace gpudiag
