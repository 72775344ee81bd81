#include "diagnose/ranks/collective_rules.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/words.h"
#include "diagnose/ranks/rank_words.h"
#include "knowledge/codes.h"
#include "read/symbols/source_text.h"

namespace gpudiag {
namespace {

constexpr double kDiedFirstSeconds = 0.25;
constexpr std::string_view kCheckTheNodes =
    "run `gpudiag check` on the job's nodes and look at their kernel logs; then run again with "
    "NCCL_DEBUG=WARN";

std::vector<std::size_t> parties_of(const std::vector<PartysCall>& calls) {
  std::vector<std::size_t> some(calls.size());
  std::ranges::transform(calls, some.begin(), &PartysCall::party);
  return some;
}

struct Difference {
  std::string_view cause;
  std::string_view help;
};

Difference difference_between(const Collective& one, const Collective& other) {
  if (one.kind != other.kind && !one.between_two)
    return {"different-kinds",
            "find the branch that only some ranks take: every rank of a group must call the same collectives "
            "in the same order"};
  if (one.root != other.root) return {"different-roots", "give every rank the same root, or `src`"};
  if (one.count == other.count) return {"different-types", "give the tensors the same type on every rank"};
  return {"different-counts",
          "give the tensors the same size on every rank, by padding them or by exchanging their sizes first"};
}

// ", from FILE:LINE" of what called the user's own frame, if that is known.
std::string caller_words(const Stack& site) {
  const SourceFrame* own = own_frame(site);
  const bool has_a_caller = own != nullptr && own != &site.back() && std::next(own)->line;
  return has_a_caller ? ", from " + words::place(*std::next(own)) : "";
}

// Words the findings on a job in which some ranks wait.
class Waits {
 public:
  Waits(const Parties& parties, const WaitGraph& graph) : parties_(parties), graph_(graph) {}

  // The missing that wait for nobody, and the meeting that the first of them is missing from.
  [[nodiscard]] std::optional<Finding> of_the_idle() const {
    std::map<std::size_t, const Meeting*> idle;
    for (const Meeting& meeting : graph_.meetings) {
      for (const std::size_t party : meeting.missing) {
        if (graph_.waits_in[party].empty()) idle.emplace(party, &meeting);
      }
    }
    if (idle.empty()) return std::nullopt;
    const auto worth = [&](const auto& entry) {
      return std::pair(died_first(entry.first, *entry.second), graph_.held[entry.first].has_value());
    };
    const auto [first, meeting] = *std::ranges::max_element(idle, {}, worth);
    const bool has_died = died_first(first, *meeting);
    std::vector<std::size_t> guilty;
    for (const auto& entry : idle) {
      if (worth(entry) == worth(std::pair(first, meeting))) guilty.push_back(entry.first);
    }
    Finding finding =
        wait_finding("never-came",
                     fmt::format("{} never came to {}", names_of(parties_, guilty), meeting_words(*meeting)));
    finding.help = {
        "find what keeps that rank there, or why it skips the call; if it is only slow, raise the job's "
        "timeout"};
    if (had_finished(first))
      finding.help = {
          "find why that rank ended before it made the call: every rank must make the same calls"};
    if (has_died) blame_its_death(first, finding);
    if (!has_died && graph_.held[first]) blame_its_gpu(guilty, *meeting, finding);
    if (meeting->waiting[0].call->between_two && finding.cause == "never-came") {
      finding.cause = "no-counterpart";
      word_as_a_transfer(guilty, meeting->waiting[0], finding);
      finding.help = {"every send needs its receive on the other rank, in the same order"};
    }
    RankGroups groups = waiting_groups(*meeting);
    for (const auto& [party, its_meeting] : idle) {
      auto [doing, source] = absence_of(party, *its_meeting);
      if (party == first) point_at(parties_.all[party], source, finding);
      groups.add(party, std::move(doing), std::move(source), std::ranges::binary_search(guilty, party));
    }
    groups.describe(finding);
    return finding;
  }

  [[nodiscard]] std::optional<Finding> of_a_cycle() const {
    auto cycle = find_cycle(graph_);
    if (cycle.empty()) return std::nullopt;
    // A send, or the collective that the fewest are in, is the likeliest to be out of its order.
    const auto company = [&](const auto& link) {
      return graph_.meetings[link.second].waiting[0].call->between_two
                 ? 0
                 : graph_.meetings[link.second].waiting.size();
    };
    std::ranges::rotate(cycle, std::ranges::min_element(cycle, {}, company));
    const bool stands_out = std::ranges::count(cycle, company(cycle[0]), company) == 1;
    std::vector<std::size_t> members(cycle.size());
    std::ranges::transform(cycle, members.begin(), [](const auto& link) { return link.first; });
    const PartysCall& first = call_of(cycle[0].first, graph_.meetings[cycle[0].second]);
    Finding finding = wait_finding(
        "cycle",
        fmt::format("{} wait for each other in a cycle, starting with {} in {}", names_of(parties_, members),
                    names_of(parties_, {members.data(), 1}), call_words(parties_, first)));
    finding.blame = Blame::application;
    finding.help = {first.call->between_two
                        ? "every send needs its receive on the other rank, in the same order; ranks that "
                          "both send first need `batch_isend_irecv` or `ncclGroupStart`"
                        : "have all ranks use their communicators in the same order"};
    if (stands_out) point_at(parties_.all[first.party], site_of_call(parties_, first), finding);
    RankGroups groups(parties_, first.communicator->id);
    for (std::size_t i = 0; i < cycle.size(); ++i) {
      const PartysCall& each = call_of(cycle[i].first, graph_.meetings[cycle[i].second]);
      groups.add(each.party,
                 fmt::format("waited for {} {}", names_of(parties_, {&members[(i + 1) % members.size()], 1}),
                             wait_words(each)),
                 site_of_call(parties_, each), true);
    }
    add_waiters(groups, {members.begin(), members.end()});
    groups.describe(finding);
    return finding;
  }

  [[nodiscard]] std::optional<Finding> of_the_unseen() const {
    const auto meeting =
        std::ranges::find_if(graph_.meetings, [](const Meeting& each) { return !each.unseen.empty(); });
    if (meeting == graph_.meetings.end()) return std::nullopt;
    const std::set<int>& unseen = meeting->unseen;
    const bool is_alone = unseen.size() == 1 && parties_.source == Parties::Source::flight_recorder;
    const bool are_the_rest = unseen.size() > meeting->waiting.size();
    Finding finding = wait_finding(
        "not-seen", are_the_rest ? fmt::format("nothing is known of {}, one of which may have held up {}",
                                               names_of_ranks(unseen), meeting_words(*meeting))
                                 : fmt::format("nothing is known of {}, and all the others waited in {}",
                                               names_of_ranks(unseen), kind_words(*meeting)));
    if (is_alone) finding.rank = *unseen.begin();
    if (parties_.source == Parties::Source::flight_recorder) {
      for (const Party& party : parties_.all) {
        if (party.rank == *unseen.begin())
          finding.notes.push_back(
              fmt::format("`{}` is of no use: {}", party.record->file, party.record->damage));
      }
      finding.notes.emplace_back(
          "a rank that has died, or is stuck, often leaves no dump or only part of one");
      finding.help = {is_alone ? "read that rank's log, and its node's kernel log"
                               : "gather the dumps from every node, and explain them together"};
    } else {
      finding.help = {
          "the rank that did not come may be one that was not seen; give all nodes one `--evidence` folder, "
          "and explain that"};
    }
    waiting_groups(*meeting).describe(finding);
    return finding;
  }

  // A send that is still setting up its connection has not said who it is for.
  [[nodiscard]] std::optional<Finding> of_a_lone_transfer() const {
    const auto meeting = std::ranges::find_if(graph_.meetings, [](const Meeting& each) {
      return each.has_strangers && each.waiting[0].call->between_two;
    });
    if (meeting == graph_.meetings.end() || parties_.source == Parties::Source::watchdog) return std::nullopt;
    const PartysCall& own = meeting->waiting[0];
    Finding finding = wait_finding("no-counterpart",
                                   fmt::format("{} waited in {}, and its peer never came",
                                               names_of(parties_, {&own.party, 1}), kind_text(*own.call)));
    finding.help = {"every send needs its receive on the other rank, in the same order"};
    if (std::ranges::count_if(graph_.meetings, &Meeting::has_strangers) == 1)
      point_at(parties_.all[own.party], site_of_call(parties_, own), finding);
    waiting_groups(*meeting).describe(finding);
    return finding;
  }

  [[nodiscard]] std::optional<Finding> of_a_full_meeting() const {
    const auto meeting = std::ranges::find_if(
        graph_.meetings, [](const Meeting& each) { return each.missing.empty() && !each.has_strangers; });
    if (meeting == graph_.meetings.end()) return std::nullopt;
    const PartysCall& first = meeting->waiting[0];
    const std::string what = first.call->between_two
                                 ? "a send and its receive were both made, and they never ended"
                                 : fmt::format("every rank came to {} with the same call, and it never ended",
                                               kind_words(*meeting));
    Finding finding = wait_finding(kAllCame, what + ": this points to the network or a GPU");
    waiting_groups(*meeting).describe(finding);
    if (!parties_.all[first.party].activity->shows_starts)
      finding.notes.emplace_back(
          "the evidence shows that all called it, but not that all began it: a kernel of one rank's own that "
          "never ends looks the same");
    finding.help = {std::string(kCheckTheNodes)};
    return finding;
  }

  // No rank can finish one of these before all have come to it.
  [[nodiscard]] std::optional<Finding> of_stragglers() const {
    const auto meeting = std::ranges::find_if(graph_.meetings, [](const Meeting& each) {
      const std::string& kind = each.waiting[0].call->kind;
      return !each.past.empty() &&
             (kind.starts_with("all-") || kind == "reduce-scatter" || kind == "barrier");
    });
    if (meeting == graph_.meetings.end()) return std::nullopt;
    std::vector<PartysCall> behind = meeting->waiting;
    std::erase_if(behind, [&](const PartysCall& each) {
      return each.call->number != meeting->waiting[0].call->number;
    });
    Finding finding = wait_finding(
        kAllCame, fmt::format("{} had not finished {} that {} had: this points to the network or a GPU",
                              names_of(parties_, parties_of(behind)), kind_text(*behind[0].call),
                              names_of(parties_, meeting->past)));
    // Unless another rank is held up by it, it may only have been caught in the act.
    finding.inconclusive =
        parties_.source == Parties::Source::flight_recorder && behind.size() == meeting->waiting.size();
    if (behind.size() == 1)
      point_at(parties_.all[behind[0].party], site_of_call(parties_, behind[0]), finding);
    waiting_groups(*meeting).describe(finding);
    finding.help = {std::string(kCheckTheNodes)};
    return finding;
  }

  // A log does not say which ranks a group has, nor even how many the job has.
  [[nodiscard]] std::optional<Finding> of_timeouts() const {
    if (parties_.source != Parties::Source::watchdog || graph_.meetings.empty()) return std::nullopt;
    std::set<int> waited;
    for (std::size_t party = 0; party < parties_.all.size(); ++party) {
      if (!graph_.waits_in[party].empty()) waited.insert(parties_.all[party].rank.value_or(0));
    }
    const auto quiet_ranks = static_cast<std::size_t>(parties_.ranks.value_or(0)) - waited.size();
    if (waited.size() < 2 || quiet_ranks >= waited.size()) return std::nullopt;
    std::set<int> quiet;
    for (int rank = 0; rank < parties_.ranks; ++rank) {
      if (!waited.contains(rank)) quiet.insert(rank);
    }
    const Meeting& meeting = graph_.meetings[0];
    const bool is_one =
        graph_.meetings.size() == 1 && meeting.waiting[0].call->number == meeting.waiting.back().call->number;
    if (quiet.empty() && !is_one) return of_timeouts_in_several_calls(waited);
    Finding finding =
        wait_finding("not-seen", fmt::format("{} waited in {} until it timed out", names_of_ranks(waited),
                                             is_one ? kind_words(meeting) : "a collective"));
    if (!quiet.empty())
      finding.message += fmt::format(", and the log shows no such wait of {}", names_of_ranks(quiet));
    waiting_groups(meeting).describe(finding);
    finding.notes.emplace_back(
        quiet.empty()
            ? "if those are all the ranks, then all came, which points to the network or a GPU"
            : "a rank that never came prints no timeout, but nor does one that the launcher ends first");
    finding.help = {
        "read the log of any rank that did not time out, and its node's kernel log; under `gpudiag exec`, or "
        "from Flight Recorder's dumps, gpudiag names the rank that was waited for"};
    return finding;
  }

 private:
  [[nodiscard]] Finding of_timeouts_in_several_calls(const std::set<int>& waited) const {
    Finding finding = wait_finding(
        "not-seen", names_of_ranks(waited) + " waited until they timed out, but not all in the same call");
    waiting_groups(graph_.meetings[0]).describe(finding);
    finding.help = {
        "check that all ranks make these calls in the same order; under `gpudiag exec`, or from Flight "
        "Recorder's dumps, gpudiag names the rank that was waited for"};
    return finding;
  }

  static Finding wait_finding(std::string_view cause, std::string message) {
    return {.code = code::kCollectiveTimeout,
            .confidence = Confidence::likely,
            .message = std::move(message),
            .cause = std::string(cause)};
  }

  static const PartysCall& call_of(std::size_t party, const Meeting& meeting) {
    return *std::ranges::find(meeting.waiting, party, &PartysCall::party);
  }

  // Some ranks may have told only of a call's number.
  static const PartysCall& named_call(const Meeting& meeting) {
    const auto named = std::ranges::find_if(meeting.waiting,
                                            [](const PartysCall& each) { return !each.call->kind.empty(); });
    return named != meeting.waiting.end() ? *named : meeting.waiting[0];
  }

  static std::string kind_words(const Meeting& meeting) { return kind_text(*named_call(meeting).call); }

  [[nodiscard]] std::string meeting_words(const Meeting& meeting) const {
    return fmt::format("{} that {} waited in", kind_words(meeting),
                       names_of(parties_, parties_of(meeting.waiting)));
  }

  [[nodiscard]] std::string wait_words(const PartysCall& each) const {
    return fmt::format("in {} ({}){}", call_words(parties_, each), position_words(each),
                       at_words(site_of_call(parties_, each)));
  }

  void add_waiters(RankGroups& groups, const std::set<std::size_t>& leaving_out) const {
    std::set<std::size_t> added = leaving_out;
    for (const Meeting& meeting : graph_.meetings) {
      // The words for a call are the same for all that made it from one place, and may take long to find.
      std::map<std::pair<std::string, std::optional<std::uint64_t>>, std::string> known;
      for (const PartysCall& each : meeting.waiting) {
        if (!added.insert(each.party).second) continue;
        Stack site = site_of_call(parties_, each);
        std::string& doing = known[{each.call->kind + at_words(site), each.call->number}];
        if (doing.empty()) doing = "waited " + wait_words(each);
        groups.add(each.party, doing, std::move(site), false);
      }
    }
  }

  [[nodiscard]] RankGroups waiting_groups(const Meeting& about) const {
    RankGroups groups(parties_, about.waiting[0].communicator->id);
    add_waiters(groups, {});
    return groups;
  }

  // One that comes after the watchdog has given up may still make the call, and end well.
  [[nodiscard]] bool had_finished(std::size_t party) const {
    const ProcessResult* process = parties_.all[party].process;
    return process != nullptr && process->state == ProcessResult::State::finished &&
           !(parties_.moment && process->unix_seconds > parties_.moment);
  }

  [[nodiscard]] bool died_first(std::size_t party, const Meeting& meeting) const {
    const ProcessResult* process = parties_.all[party].process;
    const ProcessResult* waiter = parties_.all[meeting.waiting[0].party].process;
    if (process == nullptr || waiter == nullptr || process->state != ProcessResult::State::ended ||
        !process->unix_seconds)
      return false;
    const double limit = parties_.moment.value_or(waiter->unix_seconds.value_or(0));
    return *process->unix_seconds <
           limit - (process->exit_status && !waiter->exit_status ? 0 : kDiedFirstSeconds);
  }

  void word_as_a_transfer(const std::vector<std::size_t>& guilty, const PartysCall& waiter,
                          Finding& finding) const {
    const bool is_a_send = waiter.call->kind == "send";
    if (!is_a_send && waiter.call->kind != "receive") return;
    finding.message = fmt::format("{} never {} what {} waited to {}", names_of(parties_, guilty),
                                  is_a_send ? "received" : "sent", names_of(parties_, {&waiter.party, 1}),
                                  waiter.call->kind);
  }

  void blame_its_death(std::size_t party, Finding& finding) const {
    finding.code = code::kProgramFailed;
    finding.cause.clear();
    finding.message = fmt::format("{} was the first to fail: it {}, with no GPU failure on record",
                                  names_of(parties_, {&party, 1}), parties_.all[party].process->summary);
    finding.help = {"see that rank's own output"};
  }

  void blame_its_gpu(const std::vector<std::size_t>& guilty, const Meeting& meeting, Finding& finding) const {
    finding.code = code::kKernelUnfinished;
    finding.cause = "held-back";
    finding.message = fmt::format("earlier work on the GPU kept {} from {}", names_of(parties_, guilty),
                                  meeting_words(meeting));
    finding.help = {
        "a kernel of that rank's own is likely stuck; `gpudiag exec --hang-after TIME` names it, and its "
        "line"};
  }

  // What a missing rank was doing, and where.
  [[nodiscard]] std::pair<std::string, Stack> absence_of(std::size_t index, const Meeting& meeting) const {
    const Party& party = parties_.all[index];
    if (const std::optional<PartysCall>& held = graph_.held[index])
      return {fmt::format("had queued {}{}, which never began", kind_text(*held->call),
                          at_words(site_of_call(parties_, *held))),
              site_of_call(parties_, *held)};
    const bool is_gone = party.process != nullptr && (died_first(index, meeting) || had_finished(index));
    if (const Whereabouts* place = is_gone ? nullptr : whereabouts_of(party, parties_.moment))
      return {"was " + place_words(*place), frames_of(*place)};
    const Stack launch = party.process != nullptr && party.process->activity && !parties_.moment
                             ? party.process->activity->last_launch
                             : Stack();
    const std::string last = at_words(launch).empty() ? "" : "had last launched work" + at_words(launch);
    if (is_gone) return {party.process->summary + (last.empty() ? "" : ", and " + last), launch};
    if (!last.empty()) return {last, launch};
    return last_collective_of(index, meeting.waiting[0].communicator->id);
  }

  [[nodiscard]] std::pair<std::string, Stack> last_collective_of(std::size_t party,
                                                                 const std::string& id) const {
    const std::vector<Communicator>& all = parties_.all[party].activity->communicators;
    const auto communicator = std::ranges::find(all, id, &Communicator::id);
    if (communicator == all.end() || communicator->collectives == 0)
      return {"had no collective of that group on record", {}};
    const auto last = std::ranges::find_if(
        communicator->calls.rbegin(), communicator->calls.rend(),
        [&](const Collective& call) { return stage_at(call, parties_.moment).has_value(); });
    if (last == communicator->calls.rend())
      return {"had got only as far as call " + words::number(communicator->collectives), {}};
    const PartysCall each{party, &*communicator, &*last};
    return {fmt::format("had last called {} ({}){}", kind_text(*last), position_words(each),
                        at_words(site_of_call(parties_, each))),
            {}};  // That line is not where it is held up.
  }

  const Parties& parties_;
  const WaitGraph& graph_;
};

}  // namespace

std::optional<Finding> mismatch_finding(const Parties& parties) {
  const std::vector<std::vector<PartysCall>> sides = first_mismatch(parties);
  if (sides.empty()) return std::nullopt;
  const bool is_a_tie = sides[0].size() == sides[1].size();
  const std::vector<PartysCall>& odd = is_a_tie ? sides[1] : sides.back();
  const Difference difference = difference_between(*odd[0].call, *sides[0][0].call);
  const auto side_words = [&](const std::vector<PartysCall>& side) {
    return fmt::format(
        "{} called {}", names_of(parties, parties_of(side)),
        difference.cause == "different-kinds" ? kind_text(*side[0].call) : call_words(parties, side[0]));
  };
  Finding finding{
      .code = code::kCollectiveMismatch,
      .blame = Blame::application,
      .confidence = parties.source == Parties::Source::recordings ? Confidence::certain : Confidence::likely,
      .message = fmt::format("{} where {}", side_words(odd), side_words(sides[0])),
      .cause = std::string(difference.cause),
      .help = {std::string(difference.help)}};
  const Stack odd_site = site_of_call(parties, odd[0]);
  if (!is_a_tie) point_at(parties.all[odd[0].party], odd_site, finding);
  const Stack usual_site = site_of_call(parties, sides[0][0]);
  const bool differ_in_callers =
      at_words(odd_site) == at_words(usual_site) && caller_words(odd_site) != caller_words(usual_site);
  if (differ_in_callers)
    finding.help.insert(
        finding.help.begin(),
        "they came to that line from different places, so look first for a call that only some "
        "ranks make");
  RankGroups groups(parties, odd[0].communicator->id);
  for (const std::vector<PartysCall>& side : sides) {
    const std::string call = call_words(parties, side[0]);
    for (const PartysCall& each : side) {
      Stack site = site_of_call(parties, each);
      const std::string doing = fmt::format("called {} ({}){}{}", call, position_words(each), at_words(site),
                                            differ_in_callers ? caller_words(site) : "");
      groups.add(each.party, doing, std::move(site), is_a_tie || &side != sides.data());
    }
  }
  groups.describe(finding);
  if (is_a_tie)
    finding.notes.emplace_back(
        "it is a tie: as many ranks made the one call as the other, so the evidence does not say which is "
        "wrong");
  return finding;
}

std::optional<Finding> waiting_finding(const Parties& parties, const WaitGraph& graph) {
  const Waits waits(parties, graph);
  for (const auto rule :
       {&Waits::of_the_idle, &Waits::of_a_cycle, &Waits::of_the_unseen, &Waits::of_a_lone_transfer,
        &Waits::of_stragglers, &Waits::of_a_full_meeting, &Waits::of_timeouts}) {
    if (std::optional<Finding> finding = (waits.*rule)()) return finding;
  }
  return std::nullopt;
}

std::optional<Finding> mismatch_or_wait(const Parties& parties) {
  if (std::optional<Finding> finding = mismatch_finding(parties)) return finding;
  return waiting_finding(parties, wait_graph(parties));
}

}  // namespace gpudiag
