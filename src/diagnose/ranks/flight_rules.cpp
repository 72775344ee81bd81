#include "diagnose/ranks/flight_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <filesystem>

#include "diagnose/ranks/collective_rules.h"
#include "diagnose/ranks/rank_words.h"

namespace gpudiag {
namespace {

constexpr double kLongestClockErrorSeconds = 3600;
constexpr int kMostDumpedRanks = 1 << 20;

std::string folder_of_dump(const RankRecord& record) {
  return std::filesystem::path(record.file).parent_path().string();
}

Memberships memberships_of(const RankRecords& records, const FlightRecords& flight) {
  Memberships groups;
  std::set<std::string> folders;
  for (const RankRecord* record : records) {
    if (!folders.insert(folder_of_dump(*record)).second) continue;
    const Memberships& more = flight.groups.at(folder_of_dump(*record));
    groups.insert(more.begin(), more.end());
  }
  return groups;
}

// A rank that is stuck writes no dump, and so leaves that of the last run in place. It shows in that the
// others finished collectives of its own groups long after its last call. `blanks` keeps what takes such a
// dump's place.
void set_stale_dumps_aside(RankRecords& records, std::deque<RankRecord>& blanks) {
  std::map<std::string_view, double> last_finished;
  for (const RankRecord* record : records) {
    for (const Communicator& communicator : record->activity.communicators) {
      for (const Collective& call : communicator.calls) {
        double& latest = last_finished[communicator.id];
        if (call.stage == Collective::Stage::ended && !call.between_two)
          latest = std::max(latest, call.called_at.value_or(0));
      }
    }
  }
  for (const RankRecord*& record : records) {
    std::optional<double> own;
    double others = 0;
    for (const Communicator& communicator : record->activity.communicators) {
      if (!communicator.calls.empty()) own = std::max(own, communicator.calls.back().called_at);
      others = std::max(others, last_finished[communicator.id]);
    }
    if (own && others - *own > kLongestClockErrorSeconds + record->activity.timeout_seconds.value_or(0))
      record = &blanks.emplace_back(RankRecord{.rank = record->rank,
                                               .file = record->file,
                                               .damage = "by its times, it is left from an earlier run"});
  }
}

// Gloo does not tell a call that timed out from one that finished. But one that a rank made a whole timeout
// after the others had cannot have finished.
std::optional<double> middle_of_a_late_call(const Parties& parties, double timeout_seconds) {
  std::map<std::pair<std::string_view, std::uint64_t>, std::pair<double, double>> spans;
  for (const Party& party : parties.all) {
    for (const Communicator& communicator : party.activity->communicators) {
      for (const Collective& call : communicator.calls) {
        if (call.stage != Collective::Stage::unknown || !call.number || !call.called_at) continue;
        const double time = *call.called_at;
        auto& [first, last] = spans.try_emplace({communicator.id, *call.number}, time, time).first->second;
        first = std::min(first, time);
        last = std::max(last, time);
      }
    }
  }
  std::optional<double> start;
  for (const auto& [call, span] : spans) {
    if (span.second - span.first >= timeout_seconds) start = std::min(start.value_or(span.first), span.first);
  }
  return start ? std::optional(*start + timeout_seconds / 2) : std::nullopt;
}

std::optional<Finding> hang_in_dumps(Parties parties) {
  std::optional<Finding> finding = mismatch_or_wait(parties);
  if (finding && finding->cause != kAllCame) return finding;
  // A rank may have come after the watchdog had given up, and before the dumps were written.
  std::optional<double> limit;
  for (const Party& party : parties.all) limit = std::max(limit, party.activity->timeout_seconds);
  if (!limit) return finding;
  parties.moment = middle_of_a_long_wait(parties, *limit, false);
  if (!parties.moment) parties.moment = middle_of_a_late_call(parties, *limit);
  std::optional<Finding> earlier =
      parties.moment ? waiting_finding(parties, wait_graph(parties)) : std::nullopt;
  return earlier && earlier->rank ? earlier : finding;
}

// Why dumps that show no hang are still no pass. Empty where they are one.
std::string doubt_of_dumps(const Parties& parties) {
  std::set<int> absent;
  for (int rank = 0; rank < std::min(parties.ranks.value_or(0), kMostDumpedRanks); ++rank)
    absent.insert(absent.end(), rank);
  bool has_calls = false;
  for (const Party& party : parties.all) {
    const RankRecord& record = *party.record;
    if (!record.damage.empty())
      return fmt::format("the other dumps show no hang, but `{}` is of no use: {}", record.file,
                         record.damage);
    for (const Communicator& communicator : record.activity.communicators) {
      if (std::ranges::any_of(communicator.calls, is_unfinished))
        return fmt::format(
            "rank {} has a call that had not ended, and the dumps do not show whom it waited for",
            record.rank);
      has_calls = true;
    }
    absent.erase(record.rank);
  }
  if (!has_calls)
    return "the dumps hold no collective, so Flight Recorder was likely off; set TORCH_FR_BUFFER_SIZE=2000, "
           "or before PyTorch 2.8 TORCH_NCCL_TRACE_BUFFER_SIZE";
  return absent.empty() ? "" : "these dumps show no hang, but there is none of " + names_of_ranks(absent);
}

}  // namespace

std::vector<Finding> findings_in_dumps(const FlightRecords& flight, JobAccount& job) {
  RankRecords all;
  for (const RankRecord& record : flight.ranks) all.push_back(&record);
  std::vector<Finding> findings;
  std::deque<RankRecord> blanks;
  const bool has_timed_out = printed_timeout(job) != nullptr;
  for (RankRecords& records : by_job(all, folder_of_dump)) {
    set_stale_dumps_aside(records, blanks);
    for (const RankRecord* record : records) {
      job.files.used.push_back(record->file);
      if (!record->damage.empty()) job.files.missing.push_back({record->file, record->damage});
    }
    const Memberships groups = memberships_of(records, flight);
    Parties parties = parties_in(records, Parties::Source::flight_recorder, job);
    parties.groups = &groups;
    for (const auto& [id, ranks] : groups) {
      if (!ranks.empty())
        parties.ranks =
            std::max(parties.ranks, std::optional(std::min(std::ranges::max(ranks), kMostDumpedRanks) + 1));
    }
    std::optional<Finding> finding = hang_in_dumps(parties);
    if (finding && has_timed_out) finding->inconclusive = false;
    if (finding && finding->cause == kAllCame && !has_timed_out)
      finding->notes.emplace_back(
          "that takes the dumps to be of a timeout; in those of a running job, the call may only have been "
          "under way");
    if (finding) {
      findings.push_back(std::move(*finding));
    } else if (std::string doubt = doubt_of_dumps(parties); !doubt.empty()) {
      job.doubts.push_back({Status::unknown, std::move(doubt)});
    }
  }
  return findings;
}

}  // namespace gpudiag
