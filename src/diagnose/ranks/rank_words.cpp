#include "diagnose/ranks/rank_words.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/words.h"
#include "diagnose/process/launch_facts.h"
#include "read/symbols/source_text.h"

namespace gpudiag {
namespace {

constexpr std::size_t kLongestRankList = 40;
constexpr std::size_t kMostRankGroups = 32;
constexpr std::size_t kMostGroupNotes = 6;
constexpr std::size_t kCallsShown = 8;
constexpr std::size_t kHashDigits = 16;
constexpr double kGlanceSlackSeconds = 2.5;  // Stacks are taken once a second, from a second on.

std::set<int> ranks_among(const Parties& parties, std::span<const std::size_t> some) {
  std::set<int> ranks;
  for (const std::size_t party : some) {
    if (const std::optional<int> rank = parties.all[party].rank) ranks.insert(*rank);
  }
  return ranks;
}

std::string peer_words(const Parties& parties, const PartysCall& each, int rank) {
  if (parties.source != Parties::Source::recordings) return fmt::format("rank {}", rank);
  for (const Party& party : parties.all) {
    const auto is_the_peer = [&](const Communicator& other) {
      return other.id == each.communicator->id && other.rank == rank;
    };
    if (party.rank && std::ranges::any_of(party.activity->communicators, is_the_peer))
      return fmt::format("rank {}", *party.rank);
  }
  return fmt::format("its communicator's rank {}", rank);
}

std::vector<Collective> last_calls(const Party& party, const std::string& id) {
  const auto communicator = std::ranges::find(party.activity->communicators, id, &Communicator::id);
  if (communicator == party.activity->communicators.end()) return {};
  std::vector<Collective> calls = communicator->calls;
  const auto open = std::ranges::find_if(
      calls, [](const Collective& call) { return call.stage != Collective::Stage::ended; });
  calls.erase(open + std::min<std::ptrdiff_t>(calls.end() - open, 2), calls.end());
  if (calls.size() > kCallsShown) calls.erase(calls.begin(), calls.end() - kCallsShown);
  for (Collective& call : calls) call.site.reset();
  return calls;
}

}  // namespace

std::string names_of_ranks(const std::set<int>& ranks) {
  const std::string list = words::ranges(ranks);
  if (list.size() > kLongestRankList) return words::counted(ranks.size(), "rank");
  return (ranks.size() == 1 ? "rank " : "ranks ") + list;
}

std::string names_of(const Parties& parties, std::span<const std::size_t> some) {
  if (const std::set<int> ranks = ranks_among(parties, some); !ranks.empty()) return names_of_ranks(ranks);
  const ProcessResult* process = parties.all[some[0]].process;
  return some.size() == 1 && process != nullptr ? words::process(std::nullopt, process->pid, "")
                                                : fmt::format("{} processes", some.size());
}

std::string kind_text(const Collective& call) {
  if (call.kind.empty()) return "a collective";
  return (call.kind.starts_with('a') ? "an " : "a ") + call.kind;
}

std::string call_words(const Parties& parties, const PartysCall& each) {
  const Collective& call = *each.call;
  std::string text = kind_text(call);
  if (call.count)
    text += " of " + words::counted(*call.count, call.type.empty() ? "value" : call.type + " value");
  const bool is_outward = call.kind == "send" || call.kind == "reduce";
  if (const std::optional<int> other = call.between_two ? call.peer : call.root)
    text += (is_outward ? " to " : " from ") + peer_words(parties, each, *other);
  return text;
}

std::string position_words(const PartysCall& each) {
  const Communicator& group = *each.communicator;
  const bool has_a_name = !group.name.empty() && group.name != "undefined";
  // PyTorch numbers its groups, and many of them may share a name such as "TP".
  const bool is_numbered =
      group.id != "0" && group.id.size() < kHashDigits && words::to_number<int>(group.id);
  std::string name =
      has_a_name ? fmt::format("`{}`", group.name) : fmt::format("communicator {:.8}", group.id);
  if (has_a_name && is_numbered) name = fmt::format("group {}, {}", group.id, name);
  if (is_private_group(group.id)) name = "a group that is not named";
  return each.call->between_two
             ? name
             : fmt::format("collective {} of {}", words::number(each.call->number.value_or(0)), name);
}

Stack site_of_call(const Parties& parties, const PartysCall& each) {
  const Party& party = parties.all[each.party];
  const std::vector<Stack>& sites = party.activity->sites;
  if (each.call->site && *each.call->site < sites.size() && has_line(sites[*each.call->site]))
    return sites[*each.call->site];
  // A call from the backward pass has no line, but the main thread waits for that pass.
  const Whereabouts* place = each.call->stage != Collective::Stage::ended || parties.moment
                                 ? whereabouts_of(party, parties.moment)
                                 : nullptr;
  return place != nullptr ? frames_of(*place) : Stack();
}

const Whereabouts* whereabouts_of(const Party& party, std::optional<double> moment) {
  if (party.process == nullptr || !party.process->activity) return nullptr;
  const double time = moment.value_or(party.process->unix_seconds.value_or(0));
  const auto distance = [&](const Whereabouts& stay) {
    return std::max({stay.from - time, time - stay.until, 0.0});
  };
  const std::vector<Whereabouts>& stays = party.process->activity->stacks;
  const auto nearest = std::ranges::min_element(stays, {}, distance);
  return nearest != stays.end() && distance(*nearest) <= kGlanceSlackSeconds ? &*nearest : nullptr;
}

const Stack& frames_of(const Whereabouts& place) {
  return place.python.empty() ? place.native : place.python;
}

std::string at_words(const Stack& stack) {
  const SourceFrame* own = own_frame(stack);
  return own != nullptr ? " at " + words::place(*own) : "";
}

std::string place_words(const Whereabouts& place) {
  const Stack& frames = frames_of(place);
  const SourceFrame* own = own_frame(frames);
  const auto named =
      std::ranges::find_if(frames, [](const SourceFrame& frame) { return !frame.function.empty(); });
  std::string function = place.call;
  if (function.empty() && named != frames.end()) function = own != nullptr ? own->function : named->function;
  return (function.empty() ? "in code without names" : fmt::format("in `{}`", function)) + at_words(frames);
}

void RankGroups::add(std::size_t party, std::string doing, Stack source, bool at_fault) {
  Alike& group = groups_[{!at_fault, std::move(doing)}];
  if (group.parties.empty()) group.source = std::move(source);
  if (group.parties.empty() || group.parties.back() != party) group.parties.push_back(party);
}

void RankGroups::describe(Finding& finding) const {
  std::vector<const decltype(groups_)::value_type*> order;
  order.reserve(groups_.size());
  for (const auto& group : groups_) order.push_back(&group);
  std::ranges::stable_sort(order, [](const auto* one, const auto* other) {
    return one->first.first != other->first.first ? other->first.first
                                                  : one->second.parties.size() > other->second.parties.size();
  });
  for (const auto* entry : std::span(order).first(std::min(order.size(), kMostRankGroups))) {
    const auto& [key, group] = *entry;
    const Party& first = parties_.all[group.parties[0]];
    const Whereabouts* place = whereabouts_of(first, parties_.moment);
    std::string doing = key.second;
    if (group.parties.size() > 1 && doing.starts_with("was ")) doing.replace(0, doing.find(' '), "were");
    if (finding.ranks.size() < kMostGroupNotes)
      finding.notes.push_back(names_of(parties_, group.parties) + " " + doing);
    finding.ranks.push_back({words::ranges(ranks_among(parties_, group.parties)), group.parties.size(),
                             !key.first, std::move(doing), group.source,
                             place != nullptr ? place->native : Stack(), last_calls(first, about_)});
  }
  if (order.size() > kMostGroupNotes)
    finding.notes.push_back(fmt::format("the other ranks were in {} more",
                                        words::counted(order.size() - kMostGroupNotes, "place")));
}

void point_at(const Party& party, Stack source, Finding& finding) {
  finding.rank = party.rank;
  if (has_line(source)) finding.source = std::move(source);
  if (party.process == nullptr) return;
  finding.host = party.process->host;
  finding.pid = party.process->pid;
}

}  // namespace gpudiag
