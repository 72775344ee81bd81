#include "diagnose/ranks/hang_stage.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "base/host_list.h"
#include "base/words.h"
#include "diagnose/ranks/collective_rules.h"
#include "diagnose/ranks/flight_rules.h"
#include "diagnose/ranks/rank_words.h"
#include "diagnose/ranks/ras_rules.h"
#include "diagnose/ranks/stack_rules.h"
#include "knowledge/codes.h"

namespace gpudiag {
namespace {

using Fate = ProcessResult::State;

// A job that is ended from outside, or is still running, may only be slow until it has waited this long.
constexpr double kSurelyStuckSeconds = 60;

RankRecords watchdogs_of(const JobAccount& job) {
  RankRecords all;
  for (const LogEvidence* log : job.logs) {
    for (const RankRecord& record : log->watchdogs) all.push_back(&record);
  }
  return all;
}

double longest_wait(const Parties& parties, const WaitGraph& graph) {
  double longest = 0;
  for (const Meeting& meeting : graph.meetings) {
    for (const PartysCall& each : meeting.waiting) {
      const double end =
          each.call->ended_at.value_or(parties.all[each.party].process->unix_seconds.value_or(0));
      longest = std::max(longest, end - each.call->called_at.value_or(end));
    }
  }
  return longest;
}

class Hang {
 public:
  explicit Hang(JobAccount& job) : job_(job), parties_(parties_in(job)), timeout_(printed_timeout(job)) {
    const std::optional<Outcome> outcome = job.program ? job.program->outcome : std::nullopt;
    was_ended_as_hung_ = outcome && outcome->ending == Outcome::Ending::timed_out;
    is_running_ = job.program && !outcome;
    has_failed_ = job.program && !(outcome && outcome->succeeded());
  }

  std::optional<Finding> by_recordings() {
    if (!has_failed_) return std::nullopt;
    parties_.moment = moment_of_the_timeout();
    const WaitGraph graph = wait_graph(parties_);
    std::optional<Finding> finding = mismatch_finding(parties_);
    if (!finding) finding = waiting_finding(parties_, graph);
    if (!finding) return std::nullopt;
    const double waited = longest_wait(parties_, graph);
    const bool is_proved = was_ended_as_hung_ || timeout_ != nullptr || parties_.moment ||
                           code::is_among(finding->code, {code::kCollectiveMismatch, code::kProgramFailed});
    if (!is_proved && (waited < kLongWaitSeconds || has_a_failure_of_its_own(graph))) return std::nullopt;
    if (!is_proved && waited < kSurelyStuckSeconds && finding->cause != "cycle") doubt(waited, *finding);
    mark_waiting(graph, *finding);
    return finding;
  }

  // Where the logs are of several jobs, it gives nothing, and puts each one's hang into `apart`, by its file.
  std::optional<Finding> by_watchdogs(std::map<std::string, Finding>& apart) const {
    if (timeout_ == nullptr) return std::nullopt;
    const auto jobs = by_job(watchdogs_of(job_), [](const RankRecord& record) { return record.file; });
    for (const RankRecords& records : jobs) {
      const Parties parties = parties_in(records, Parties::Source::watchdog, job_);
      std::optional<Finding> finding = mismatch_or_wait(parties);
      if (jobs.size() == 1) return finding;
      if (finding) apart.emplace(records[0]->file, std::move(*finding));
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Finding> by_ras() const {
    std::vector<RasAnswer> answers;
    for (const LogEvidence* log : job_.logs) answers.insert(answers.end(), log->ras.begin(), log->ras.end());
    std::optional<Finding> finding = ras_finding(answers);
    if (finding && timeout_ != nullptr) finding->inconclusive = false;
    return finding;
  }

  std::optional<Finding> by_stacks() {
    parties_.moment.reset();
    if (!has_failed_) return std::nullopt;
    if (const std::optional<double> seconds = job_.program.value().stalled_seconds)
      return stall_finding(parties_, *seconds);
    if (was_ended_as_hung_) return std::nullopt;
    // A rank that is killed while it waits has not failed of the wait.
    if (const std::optional<std::size_t> first = first_to_fail();
        first && (timeout_ != nullptr || parties_.all[*first].process->exit_status))
      return host_wait_finding(parties_, *first);
    const std::optional<double> seconds = standstill_seconds(parties_);
    if (!seconds || seconds < kLongWaitSeconds || !ended_together()) return std::nullopt;
    Finding finding = stall_finding(parties_, *seconds);
    finding.help = {"find what keeps that rank on that line"};
    if (seconds < kSurelyStuckSeconds) doubt(*seconds, finding);
    return finding;
  }

 private:
  [[nodiscard]] std::optional<double> moment_of_the_timeout() const {
    if (was_ended_as_hung_ || is_running_) return std::nullopt;
    std::optional<double> limit;
    for (const RankRecord* record : watchdogs_of(job_)) {
      if (const std::optional<double> seconds = record->activity.timeout_seconds)
        limit = std::min(limit.value_or(*seconds), *seconds);
    }
    if (limit) return middle_of_a_long_wait(parties_, *limit - 0.1, false);
    // Without the watchdog's word, a long wait counts only if it was broken off: a rank never made that call.
    Parties then = parties_;
    then.moment = middle_of_a_long_wait(parties_, 2 * kLongWaitSeconds, true);
    const auto never_called = [&](const Meeting& meeting) {
      const PartysCall& first = meeting.waiting[0];
      return std::ranges::any_of(meeting.missing, [&](std::size_t party) {
        const std::vector<Communicator>& all = then.all[party].activity->communicators;
        const auto own = std::ranges::find(all, first.communicator->id, &Communicator::id);
        return !first.call->between_two && own != all.end() && own->collectives < first.call->number;
      });
    };
    if (!then.moment) return std::nullopt;
    const WaitGraph graph = wait_graph(then);
    return std::ranges::any_of(graph.meetings, never_called) || !find_cycle(graph).empty() ? then.moment
                                                                                           : std::nullopt;
  }

  [[nodiscard]] std::optional<std::size_t> first_to_fail() const {
    std::optional<std::size_t> first;
    for (std::size_t i = 0; i < parties_.all.size(); ++i) {
      const ProcessResult& process = *parties_.all[i].process;
      if (process.state == Fate::ended && process.unix_seconds &&
          (!first || process.unix_seconds < parties_.all[*first].process->unix_seconds))
        first = i;
    }
    return first;
  }

  // As when the scheduler ends them all, and not one after another has failed.
  [[nodiscard]] bool ended_together() const {
    const std::optional<std::size_t> first = first_to_fail();
    const auto is_soon_after = [&](const ProcessResult& process) {
      return process.state != Fate::ended ||
             process.unix_seconds < parties_.all[first.value_or(0)].process->unix_seconds.value_or(0) + 0.25;
    };
    return !first || std::ranges::all_of(job_.processes, is_soon_after);
  }

  // A rank that was killed while it waited for a slow one is the first to fail all the same.
  [[nodiscard]] bool has_a_failure_of_its_own(const WaitGraph& graph) const {
    return !is_running_ && !ended_together() && longest_wait(parties_, graph) < kSurelyStuckSeconds &&
           job_.program.value().outcome.value().signal != SIGTERM;
  }

  void doubt(double seconds, Finding& finding) const {
    finding.inconclusive = true;
    finding.notes.push_back(fmt::format("the job {} after {:.0f} s of this, so it may only have been slow",
                                        is_running_ ? "is still running," : "was ended", seconds));
  }

  void mark_waiting(const WaitGraph& graph, const Finding& finding) {
    for (const Meeting& meeting : graph.meetings) {
      for (const PartysCall& each : meeting.waiting) {
        ProcessResult& process = job_.processes[each.party];
        if (process.state == Fate::failed ||
            (finding.pid && process.pid == finding.pid && process.host == finding.host))
          continue;
        process.state = Fate::waiting;
        process.summary = "was waiting in " + kind_text(*each.call);
      }
    }
  }

  JobAccount& job_;
  Parties parties_;
  const Finding* timeout_;
  bool was_ended_as_hung_ = false;
  bool is_running_ = false;
  bool has_failed_ = false;
};

void add_host_checks(const JobAccount& job, Finding& finding) {
  std::map<bool, std::set<std::string>> hosts;
  for (const auto& [host, status] : job.host_checks)
    hosts[status == Status::warn || status == Status::fail].insert(host);
  if (hosts.contains(true))
    finding.notes.push_back(fmt::format("the passive checks find something wrong on {}, so begin there",
                                        compact_hosts(hosts[true])));
  if (hosts.contains(false))
    finding.notes.push_back(
        fmt::format("the GPUs of {} pass the passive checks", compact_hosts(hosts[false])));
}

// The hang takes the place of that log's timeout, unless a failure has explained that already.
void explain_timeout_in(const std::string& file, Finding hang, JobAccount& job) {
  const auto timeout = std::ranges::find_if(job.findings, [&](const Finding& finding) {
    return finding.log && finding.log->file == file && code::kCollectiveTimeout == finding.code;
  });
  if (timeout == job.findings.end()) return;
  hang.log = std::move(timeout->log);
  hang.knock_on_errors = std::move(timeout->knock_on_errors);
  *timeout = std::move(hang);
}

bool names_a_cause(const std::optional<Finding>& finding) {
  return finding && (finding->rank || finding->pid || finding->blame == Blame::application ||
                     finding->cause == kAllCame);
}

}  // namespace

void explain_hangs(const Evidence& evidence, Diagnosis& diagnosis) {
  std::vector<Finding> of_dumps;
  if (!evidence.flight.ranks.empty()) {
    if (diagnosis.jobs.empty() || diagnosis.is_fleet)
      diagnosis.jobs.push_back(
          {.is_of_logs = true,
           .assurance = "no collective is unfinished in " +
                        words::counted(evidence.flight.ranks.size(), "Flight Recorder dump")});
    of_dumps = findings_in_dumps(evidence.flight, diagnosis.jobs.back());
  }
  if (of_dumps.size() > 1) {  // They are of several jobs, so none of them explains the others.
    std::ranges::move(std::exchange(of_dumps, {}), std::back_inserter(diagnosis.jobs.back().findings));
  }
  for (JobAccount& job : diagnosis.jobs) {
    const bool has_dumps = &job == &diagnosis.jobs.back() && !of_dumps.empty();
    Hang hang(job);
    job.hang = hang.by_recordings();
    const auto try_next = [&](std::optional<Finding> finding) {
      if (names_a_cause(finding) || !job.hang) job.hang = std::move(finding);
    };
    if (!names_a_cause(job.hang) && has_dumps) try_next(of_dumps[0]);
    std::map<std::string, Finding> of_other_jobs;
    if (!names_a_cause(job.hang)) try_next(hang.by_watchdogs(of_other_jobs));
    if (!names_a_cause(job.hang)) try_next(hang.by_ras());
    if (!names_a_cause(job.hang)) try_next(hang.by_stacks());
    if (job.hang) job.hang->software = job.software;
    if (job.hang && job.hang->cause == kAllCame) add_host_checks(job, *job.hang);
    for (auto& [file, finding] : of_other_jobs) explain_timeout_in(file, std::move(finding), job);
  }
}

}  // namespace gpudiag
