#include "diagnose/ranks/wait_graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace gpudiag {
namespace {

using CallStage = Collective::Stage;

constexpr int kLargestGroup = 1 << 20;

struct Member {
  std::size_t party = 0;
  const Communicator* communicator = nullptr;
  std::uint64_t called = 0;
};

// One communicator, as all its members together know it.
struct Circle {
  std::map<int, Member> members;  // By their ranks in it.
  std::optional<int> size;
  std::uint64_t least_called = UINT64_MAX;
  std::uint64_t most_started = 0;
};

std::uint64_t called_by(const Communicator& communicator, std::optional<double> moment) {
  const auto later = std::ranges::find_if(communicator.calls, [&](const Collective& call) {
    return !call.between_two && call.number && !stage_at(call, moment);
  });
  return later != communicator.calls.end() ? later->number.value_or(1) - 1 : communicator.collectives;
}

std::map<std::string_view, Circle> circles_of(const Parties& parties) {
  std::map<std::string_view, Circle> circles;
  for (std::size_t party = 0; party < parties.all.size(); ++party) {
    for (const Communicator& communicator : parties.all[party].activity->communicators) {
      Circle& circle = circles[communicator.id];
      const Member member{party, &communicator, called_by(communicator, parties.moment)};
      circle.members.emplace(communicator.rank, member);
      circle.size = std::max(circle.size, communicator.ranks);
      circle.least_called = std::min(circle.least_called, member.called);
      for (const Collective& call : communicator.calls) {
        if (!call.between_two && stage_at(call, parties.moment) >= CallStage::started)
          circle.most_started = std::max(circle.most_started, call.number.value_or(0));
      }
    }
  }
  return circles;
}

bool answers(const Collective& call, int own_rank, const Collective& other) {
  return other.between_two && other.peer == own_rank && other.kind != call.kind;
}

class GraphBuilder {
 public:
  explicit GraphBuilder(const Parties& parties)
      : parties_(parties), circles_(circles_of(parties)), current_(parties.all.size()) {
    graph_.waits_in.resize(parties.all.size());
    graph_.held.resize(parties.all.size());
    for (std::size_t party = 0; party < parties.all.size(); ++party) {
      const Party& each = parties.all[party];
      if (each.rank && (!by_rank_.contains(*each.rank) || !each.activity->communicators.empty()))
        by_rank_[*each.rank] = party;
      find_current_calls(party);
    }
  }

  WaitGraph build() {
    std::map<std::string_view, std::vector<PartysCall>> collectives;
    for (const std::vector<PartysCall>& calls : current_) {
      for (const PartysCall& each : calls) {
        if (each.call->between_two) {
          add_meeting(transfer_meeting(each));
        } else {
          collectives[each.communicator->id].push_back(each);
        }
      }
    }
    for (auto& [id, calls] : collectives) add_meeting(collective_meeting(circles_.at(id), std::move(calls)));
    return std::move(graph_);
  }

 private:
  // Some calls never tell how they fared. Such a one is taken to wait only if a rank has not made it.
  [[nodiscard]] bool is_open(const Collective& call, const Communicator& communicator,
                             const Activity& activity) const {
    const std::optional<CallStage> stage = stage_at(call, parties_.moment);
    if (!stage || stage == CallStage::ended) return false;
    if (call.between_two)
      return stage != CallStage::unknown && (stage != CallStage::queued || activity.shows_starts ||
                                             parties_.source != Parties::Source::recordings);
    const Circle& circle = circles_.at(communicator.id);
    const bool tells = stage != CallStage::unknown &&
                       (parties_.source != Parties::Source::recordings || call.number <= circle.most_started);
    return call.number && (tells || call.number > circle.least_called);
  }

  // A rank waits in the calls that have started, and in the first of those that have not. The rest are behind
  // those.
  void find_current_calls(std::size_t party) {
    const Activity& activity = *parties_.all[party].activity;
    std::vector<PartysCall> open;
    for (const Communicator& communicator : activity.communicators) {
      for (const Collective& call : communicator.calls) {
        if (is_open(call, communicator, activity)) open.push_back({party, &communicator, &call});
      }
    }
    if (open.empty()) return;
    std::ranges::stable_sort(open, {}, [](const PartysCall& each) { return each.call->called_at; });
    const auto has_started = [&](const PartysCall& each) {
      return stage_at(*each.call, parties_.moment) == CallStage::started;
    };
    if (std::ranges::any_of(open, has_started)) {
      std::ranges::copy_if(open, std::back_inserter(current_[party]), has_started);
    } else if (activity.shows_starts && stage_at(*open[0].call, parties_.moment) == CallStage::queued) {
      graph_.held[party] = open[0];
    } else {
      // Sends and receives are made in batches.
      const auto is_of_the_batch = [&](const PartysCall& each) {
        return &each == open.data() || (each.call->between_two && open[0].call->between_two &&
                                        each.communicator == open[0].communicator);
      };
      current_[party].assign(open.begin(), std::ranges::find_if_not(open, is_of_the_batch));
    }
  }

  [[nodiscard]] bool is_current(std::size_t party, const Collective& call) const {
    return std::ranges::count(current_[party], &call, &PartysCall::call) != 0;
  }

  [[nodiscard]] bool has_reached(const Member& member, std::uint64_t number) const {
    if (member.called < number) return false;
    const std::vector<Collective>& calls = member.communicator->calls;
    const auto call = std::ranges::find_if(
        calls, [&](const Collective& each) { return !each.between_two && each.number == number; });
    return call == calls.end() ||
           !is_open(*call, *member.communicator, *parties_.all[member.party].activity) ||
           is_current(member.party, *call);
  }

  // A watchdog's counts may be those of sends, so there only a timeout in a later collective shows it. In a
  // dump, a batch of sends may have taken that number, so there it takes a call that has ended, or none that
  // is open.
  [[nodiscard]] bool has_finished(const Member& member, std::uint64_t number) const {
    if (parties_.source == Parties::Source::recordings || member.called < number) return false;
    const std::vector<Collective>& calls = member.communicator->calls;
    const auto has_ended = [&](const Collective& call) {
      return stage_at(call, parties_.moment) == CallStage::ended;
    };
    const auto shows_it = [&](const Collective& call) {
      return parties_.source == Parties::Source::watchdog ? !call.kind.empty() && call.number > number
                                                          : has_ended(call) && call.number >= number;
    };
    return std::ranges::any_of(calls, shows_it) ||
           (parties_.source == Parties::Source::flight_recorder && std::ranges::all_of(calls, has_ended));
  }

  // Whether the ranks within it are the job's own.
  [[nodiscard]] bool has_the_jobs_ranks(const Circle& circle) const {
    return parties_.source != Parties::Source::recordings ||
           (circle.size && circle.size == parties_.ranks &&
            std::ranges::all_of(circle.members, [&](const auto& member) {
              return parties_.all[member.second.party].rank == member.first;
            }));
  }

  // For a rank that belongs in a meeting, and has no record of that communicator.
  void add_outsider(int rank, Meeting& meeting) const {
    const auto party = by_rank_.find(rank);
    const bool is_known = party != by_rank_.end() && !is_blank(parties_.all[party->second]);
    if (is_known) meeting.missing.push_back(party->second);
    if (!is_known) meeting.unseen.insert(meeting.unseen.end(), rank);
  }

  // A rank's record may say nothing of collectives only because they could not be recorded.
  [[nodiscard]] static bool is_blank(const Party& party) {
    if (party.record != nullptr) return !party.record->damage.empty();
    return party.process->state != ProcessResult::State::finished;
  }

  [[nodiscard]] std::optional<std::vector<int>> ranks_in(const Circle& circle, const std::string& id) const {
    if (parties_.groups != nullptr && parties_.groups->contains(id) && !parties_.groups->at(id).empty())
      return parties_.groups->at(id);
    if (parties_.source == Parties::Source::watchdog || !has_the_jobs_ranks(circle)) return std::nullopt;
    if (parties_.source == Parties::Source::flight_recorder && id != "0") return std::nullopt;
    std::vector<int> ranks(
        static_cast<std::size_t>(std::clamp(parties_.ranks.value_or(0), 0, kLargestGroup)));
    std::iota(ranks.begin(), ranks.end(), 0);
    return ranks;
  }

  // A rank that has got past it, as the root of a broadcast may, waits further on for the same ranks.
  [[nodiscard]] Meeting collective_meeting(const Circle& circle, std::vector<PartysCall> calls) const {
    std::ranges::stable_sort(calls, {}, [](const PartysCall& each) { return each.call->number; });
    Meeting meeting{.waiting = std::move(calls)};
    const PartysCall& first = meeting.waiting[0];
    for (const auto& [rank, member] : circle.members) {
      if (!has_reached(member, first.call->number.value_or(0))) meeting.missing.push_back(member.party);
      if (has_finished(member, first.call->number.value_or(0))) meeting.past.push_back(member.party);
    }
    if (circle.size && std::cmp_equal(*circle.size, circle.members.size())) return meeting;
    const std::optional<std::vector<int>> ranks = ranks_in(circle, first.communicator->id);
    meeting.has_strangers = !ranks;
    for (const int rank : ranks.value_or(std::vector<int>())) {
      if (!circle.members.contains(rank)) add_outsider(rank, meeting);
    }
    return meeting;
  }

  [[nodiscard]] Meeting transfer_meeting(const PartysCall& own) const {
    Meeting meeting{.waiting = {own}};
    const Circle& circle = circles_.at(own.communicator->id);
    const int rank = own.communicator->rank;
    const std::optional<int> peer = circle.size == 2 && !own.call->peer ? 1 - rank : own.call->peer;
    if (!peer || !circle.members.contains(*peer)) {
      const bool is_named =
          peer && (parties_.source != Parties::Source::recordings || circle.size == parties_.ranks);
      if (is_named) add_outsider(*peer, meeting);
      meeting.has_strangers = !is_named;
      return meeting;
    }
    const Member& other = circle.members.at(*peer);
    const auto is_there = [&](const Collective& call) {
      const bool may_be_for_us =
          answers(*own.call, rank, call) || (call.between_two && !call.peer && call.kind != own.call->kind);
      const bool is_past = call.number && own.call->number && call.number >= own.call->number &&
                           stage_at(call, parties_.moment) == CallStage::ended;
      return may_be_for_us && (is_past || is_current(other.party, call));
    };
    if (std::ranges::none_of(other.communicator->calls, is_there)) meeting.missing.push_back(other.party);
    return meeting;
  }

  // One process may drive several GPUs, and does not wait for itself.
  void add_meeting(Meeting meeting) {
    if (meeting.waiting.size() == 1) std::erase(meeting.missing, meeting.waiting[0].party);
    for (const PartysCall& each : meeting.waiting)
      graph_.waits_in[each.party].push_back(graph_.meetings.size());
    graph_.meetings.push_back(std::move(meeting));
  }

  const Parties& parties_;
  std::map<std::string_view, Circle> circles_;
  std::unordered_map<int, std::size_t> by_rank_;
  std::vector<std::vector<PartysCall>> current_;  // For each party.
  WaitGraph graph_;
};

// Data that is only moved may have any type of the same size.
std::string signature_of(const Collective& call, bool with_size) {
  const bool is_summed = call.kind.find("reduce") != std::string::npos;
  const std::optional<std::uint64_t> bytes = is_summed ? std::nullopt : bytes_of(call);
  const std::string size =
      bytes ? fmt::format("{} bytes", *bytes) : fmt::format("{} {}", call.count.value_or(0), call.type);
  return fmt::format("{} {} {}", call.between_two ? "" : call.kind, call.root.value_or(-1),
                     with_size ? size : "");
}

// Only a recording numbers calls so surely that a difference counts once it is past on every rank.
std::vector<std::vector<PartysCall>> sides_of(const std::vector<PartysCall>& calls, const Parties& parties) {
  const auto has_ended = [](const PartysCall& each) { return each.call->stage == CallStage::ended; };
  if (parties.source != Parties::Source::recordings && std::ranges::all_of(calls, has_ended)) return {};
  const bool with_size =
      std::ranges::all_of(calls, [](const PartysCall& each) { return each.call->count.has_value(); });
  std::map<std::string, std::vector<PartysCall>> alike;
  for (const PartysCall& each : calls) alike[signature_of(*each.call, with_size)].push_back(each);
  std::vector<std::vector<PartysCall>> sides;
  sides.reserve(alike.size());
  for (auto& [signature, side] : alike) sides.push_back(std::move(side));
  std::ranges::sort(sides, [](const auto& one, const auto& other) {
    return one.size() != other.size() ? one.size() > other.size() : one[0].party < other[0].party;
  });
  return sides.size() > 1 ? sides : std::vector<std::vector<PartysCall>>();
}

// The calls that belong together, by their number and, for a send and its receive, by the two ranks.
std::map<std::array<std::uint64_t, 3>, std::vector<PartysCall>> counterparts_in(const Circle& circle) {
  std::map<std::array<std::uint64_t, 3>, std::vector<PartysCall>> together;
  for (const auto& [rank, member] : circle.members) {
    for (const Collective& call : member.communicator->calls) {
      if (!call.number || call.kind.empty() || (call.between_two && !call.peer)) continue;
      std::array<std::uint64_t, 3> key = {0, 0, *call.number};
      if (call.between_two)
        key = {static_cast<std::uint64_t>(rank) + 1, static_cast<std::uint64_t>(call.peer.value_or(0)) + 1,
               *call.number};
      if (call.kind == "receive") std::swap(key[0], key[1]);
      together[key].push_back({member.party, member.communicator, &call});
    }
  }
  return together;
}

}  // namespace

std::optional<CallStage> stage_at(const Collective& call, std::optional<double> moment) {
  if (!moment) return call.stage;
  if (call.called_at > moment) return std::nullopt;
  if (call.started_at > moment) return CallStage::queued;
  if (call.ended_at > moment) return call.started_at ? CallStage::started : CallStage::queued;
  return call.stage;
}

WaitGraph wait_graph(const Parties& parties) { return GraphBuilder(parties).build(); }

// After one mismatch, the calls that follow it differ too, also in other communicators.
std::vector<std::vector<PartysCall>> first_mismatch(const Parties& parties) {
  std::vector<std::vector<PartysCall>> first;
  for (const auto& [id, circle] : circles_of(parties)) {
    for (const auto& [key, calls] : counterparts_in(circle)) {
      std::vector<std::vector<PartysCall>> sides = sides_of(calls, parties);
      if (sides.empty()) continue;
      if (first.empty() || sides[0][0].call->called_at < first[0][0].call->called_at)
        first = std::move(sides);
      break;
    }
  }
  return first;
}

std::vector<std::pair<std::size_t, std::size_t>> find_cycle(const WaitGraph& graph) {
  constexpr std::size_t kNotMet = SIZE_MAX;
  std::vector<std::size_t> met_from(graph.waits_in.size(), kNotMet);
  for (std::size_t start = 0; start < met_from.size(); ++start) {
    std::vector<std::pair<std::size_t, std::size_t>> path;
    std::size_t party = start;
    while (met_from[party] == kNotMet) {
      met_from[party] = start;
      const auto meeting = std::ranges::find_if(
          graph.waits_in[party], [&](std::size_t each) { return !graph.meetings[each].missing.empty(); });
      if (meeting == graph.waits_in[party].end()) break;
      path.emplace_back(party, *meeting);
      party = graph.meetings[*meeting].missing[0];
    }
    const auto first = std::ranges::find(path, party, &std::pair<std::size_t, std::size_t>::first);
    if (path.end() - first > 1) return {first, path.end()};
  }
  return {};
}

}  // namespace gpudiag
