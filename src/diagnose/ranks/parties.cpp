#include "diagnose/ranks/parties.h"

#include <algorithm>

#include "knowledge/codes.h"

namespace gpudiag {
namespace {

// A watchdog takes its time to end a process.
constexpr double kLongestTeardownSeconds = 300;

const Activity kNoActivity;

}  // namespace

Parties parties_in(const JobAccount& job) {
  Parties parties;
  for (const ProcessResult& process : job.processes) {
    Party party{process.rank, process.activity ? &*process.activity : &kNoActivity, &process};
    // Processes that no launcher has numbered go by their largest communicator.
    const std::vector<Communicator>& all = party.activity->communicators;
    if (!party.rank && !all.empty())
      party.rank = std::ranges::max_element(all, {}, &Communicator::ranks)->rank;
    parties.ranks = std::max(parties.ranks, process.ranks);
    parties.all.push_back(party);
  }
  return parties;
}

Parties parties_in(const RankRecords& records, Parties::Source source, const JobAccount& job) {
  std::map<std::optional<int>, const ProcessResult*> watched;
  for (const ProcessResult& process : job.processes) {
    if (process.activity) watched[process.rank] = &process;
  }
  Parties parties{.source = source};
  for (const RankRecord* record : records) {
    parties.all.push_back({record->rank, &record->activity,
                           watched.contains(record->rank) ? watched.at(record->rank) : nullptr, record});
    parties.ranks = std::max(parties.ranks, std::optional(record->rank + 1));
  }
  std::ranges::sort(parties.all, {}, &Party::rank);
  return parties;
}

std::vector<RankRecords> by_job(const RankRecords& records,
                                const std::function<std::string(const RankRecord&)>& origin) {
  std::set<int> ranks;
  if (std::ranges::all_of(records,
                          [&](const RankRecord* record) { return ranks.insert(record->rank).second; }))
    return {records};
  std::map<std::string, std::map<int, const RankRecord*>> apart;
  for (const RankRecord* record : records) apart[origin(*record)].emplace(record->rank, record);
  std::vector<RankRecords> jobs;
  for (const auto& [name, some] : apart) {
    jobs.emplace_back();
    for (const auto& [rank, record] : some) jobs.back().push_back(record);
  }
  return jobs;
}

const Finding* printed_timeout(const JobAccount& job) {
  for (const std::vector<Finding>* findings : {&job.findings, &job.waits}) {
    for (const Finding& finding : *findings) {
      if (finding.log && !finding.warning && code::kCollectiveTimeout == finding.code) return &finding;
    }
  }
  return nullptr;
}

std::optional<double> middle_of_a_long_wait(const Parties& parties, double least, bool only_ended) {
  std::optional<double> first;
  for (const Party& party : parties.all) {
    const double end =
        party.process != nullptr ? party.process->unix_seconds.value_or(0) : 0;  // 0 is unknown.
    for (const Communicator& communicator : party.activity->communicators) {
      for (const Collective& call : communicator.calls) {
        if (!call.called_at || (only_ended && !call.ended_at) ||
            (!call.ended_at && call.stage == Collective::Stage::ended) ||
            call.stage == Collective::Stage::unknown)
          continue;
        const double until = call.ended_at.value_or(end != 0 ? end : *call.called_at + 2 * least);
        if (until - *call.called_at >= least && end - until < kLongestTeardownSeconds)
          first = std::min(first.value_or(*call.called_at), *call.called_at);
      }
    }
  }
  return first ? std::optional(*first + least / 2) : std::nullopt;
}

}  // namespace gpudiag
