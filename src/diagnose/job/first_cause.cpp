#include "diagnose/job/first_cause.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/words.h"
#include "diagnose/blame.h"
#include "diagnose/job/finding_order.h"
#include "diagnose/job/host_clocks.h"
#include "diagnose/ranks/rank_words.h"
#include "diagnose/verdict.h"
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
constexpr double kSameMomentSeconds = 0.25;
constexpr std::size_t kMostQuotes = 20;
constexpr int kMostRanks = 1 << 20;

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
Finding collective_finding(const JobAccount& job) {
  const Processes& all = job.processes;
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
    finding.help = {job.ranks_not_seen.empty()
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
  if (const Whereabouts* place = whereabouts_of({.process = absent.data()}, std::nullopt)) {
    finding.notes.insert(finding.notes.begin(), "it was " + place_words(*place));
    finding.source = frames_of(*place);
  }
  finding.help = {"find what keeps that rank from the call; its own output may say"};
  return finding;
}

bool is_a_wait(const Finding& finding) {
  return code::is_wait(finding.code) && finding.blame == Blame::undetermined;
}

bool may_explain_the_end(const Finding& finding) {
  const bool is_only_a_guess = finding.log && !finding.pid && status_of(finding) == Status::unknown;
  return !finding.warning && !is_a_wait(finding) && !is_only_a_guess;
}

// A finding for a first failure that is no GPU failure, or for a wait that no failure explains.
std::optional<Finding> first_cause(const HostClocks& clocks, const JobAccount& job) {
  const Processes& all = job.processes;
  const auto time_of = [&](const ProcessResult& process) { return clocks.time_of(process); };
  const auto first = [&](State state) { return std::ranges::find(all, state, &ProcessResult::state); };
  const auto failed = first(State::failed);
  const auto root = std::ranges::find_if(job.findings, may_explain_the_end);
  const bool explained = root != job.findings.end();
  // Calls that do not match make NCCL fail in many ways.
  const bool is_a_mismatch = job.hang && code::kCollectiveMismatch == job.hang->code;
  if (job.hang && (!explained || (is_a_mismatch && code::is_wait(root->code)))) return job.hang;
  if (explained && (failed == all.end() || !root->pid)) return std::nullopt;
  if (!explained && first(State::waiting) != all.end()) return collective_finding(job);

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
  if (next != all.end() && time_of(*next) - time_of(*ended) < kSameMomentSeconds) {
    finding.confidence = Confidence::possible;
    finding.notes = {fmt::format("{} ended at about the same time", name_of_process(*next))};
  }
  if (ended->activity && !at_words(ended->activity->last_launch).empty()) {
    finding.source = ended->activity->last_launch;
    finding.notes.push_back("it had last launched work" + at_words(finding.source));
  }
  finding.help = {"see that rank's own output"};
  return finding;
}

// Of ranks that failed alike, only the clocks tell which was first.
void add_doubt_of_clocks(const Processes& all, Finding& root) {
  const auto first =
      std::ranges::find_if(all, [&](const ProcessResult& process) { return id_of(process) == id_of(root); });
  for (auto next = first; next != all.end(); ++next) {
    std::string doubt = next->state == first->state ? HostClocks::doubt(*first, *next) : "";
    if (doubt.empty()) continue;
    add_sign(root, Sign::Kind::clocks_differ, std::move(doubt));
    return;
  }
}

void quote_wait(const Finding& wait, Finding& root) {
  std::vector<LogQuote> quotes = wait.knock_on_errors;
  if (!root.log && root.code == wait.code) {
    root.log = wait.log;
  } else {
    quotes.insert(quotes.begin(), wait.log.value());
  }
  for (LogQuote& quote : quotes) {
    if (root.knock_on_errors.size() < kMostQuotes) {
      root.knock_on_errors.push_back(std::move(quote));
    } else {
      root.knock_on_errors.back().count += quote.count;
    }
  }
}

bool explains_waits(const Finding& finding) {
  return status_of(finding) == Status::fail || (code::kCollectiveTimeout == finding.code && !finding.warning);
}

void add_first_cause(const HostClocks& clocks, JobAccount& job) {
  std::optional<Finding> cause = first_cause(clocks, job);
  if (!cause) return;
  const auto waits = std::ranges::stable_partition(
      job.findings, [](const Finding& finding) { return !finding.log || !is_a_wait(finding); });
  std::ranges::move(waits, std::back_inserter(job.waits));
  job.findings.erase(waits.begin(), waits.end());
  job.findings.insert(job.findings.begin(), std::move(*cause));
}

void place_waits(JobAccount& job) {
  for (Finding& wait : std::exchange(job.waits, {})) {
    if (!job.findings.empty() && explains_waits(job.findings[0])) {
      quote_wait(wait, job.findings[0]);
    } else {
      job.findings.insert(job.findings.begin(), std::move(wait));
    }
  }
}

void add_followers(JobAccount& job) {
  std::set<ProcessId> named;
  for (const Finding& finding : job.findings) {
    if (!finding.warning) named.insert(id_of(finding));
  }
  std::ranges::copy_if(
      job.processes, std::back_inserter(job.findings[0].knock_on), [&](const ProcessResult& process) {
        const bool untouched = process.state == State::finished || process.state == State::running;
        return !untouched && !named.contains(id_of(process));
      });
  for (ProcessResult& follower : job.findings[0].knock_on) follower.activity.reset();
}

void find_root_cause(JobAccount& job) {
  const HostClocks clocks(job.processes);
  std::ranges::stable_sort(job.processes, [&](const ProcessResult& one, const ProcessResult& other) {
    const double earlier_by = clocks.time_of(other) - clocks.time_of(one);
    return earlier_by != 0 ? earlier_by > 0 : one.rank < other.rank;
  });
  job.ranks_not_seen = ranks_not_seen(job.processes);
  add_first_cause(clocks, job);
  std::ranges::stable_sort(job.findings, {},
                           [](const Finding& finding) { return precedence_of(status_of(finding)); });
  place_waits(job);
  if (job.findings.empty() || job.findings[0].warning) return;
  add_followers(job);
  add_doubt_of_clocks(job.processes, job.findings[0]);
}

}  // namespace

void find_first_causes(const Evidence& /*evidence*/, Diagnosis& diagnosis) {
  for (JobAccount& job : diagnosis.jobs) find_root_cause(job);
}

}  // namespace gpudiag
