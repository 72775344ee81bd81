#include "read/log/event_tally.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

namespace gpudiag {
namespace {

constexpr std::size_t kMostKindsOfARole = 128;
constexpr std::size_t kMostPlaces = 1 << 20;
// A node's errors keep more, since a job's failure is set against the time of each.
constexpr std::size_t kMostSpellsOfANode = 64;
constexpr std::size_t kMostOtherSpells = 8;

void join_the_closest(std::vector<LogEvent>& spells) {
  const auto gap_after = [&](std::size_t i) {
    return std::abs(seconds_between(spells[i].last, spells[i + 1].first, true).value_or(0));
  };
  std::size_t closest = 0;
  for (std::size_t i = 1; i + 1 < spells.size(); ++i) {
    if (gap_after(i) < gap_after(closest)) closest = i;
  }
  add_repeat(spells[closest], std::move(spells[closest + 1]));
  spells.erase(spells.begin() + static_cast<std::ptrdiff_t>(closest + 1));
}

// Past the limit, events are told apart only by what a verdict rests on.
std::string rough_kind_of(const LogEvent& event) {
  return fmt::format("{} {} {} {}", event.code, static_cast<int>(event.role), event.facts.xid.value_or(0),
                     event.facts.needs_reset);
}

// A rank's host may be named only further down.
std::string node_of(const LogEvent& event) {
  const LogFacts& facts = event.facts;
  if (!is_of_a_node(event)) return {};
  return "\n" + (facts.host.empty() ? std::to_string(facts.rank.value_or(-1)) : facts.host);
}

}  // namespace

void EventTally::add(LogEvent event) {
  const std::string kind = kind_of(event);
  std::unordered_set<std::string>& kinds = kinds_[event.role];
  if (kinds.size() < kMostKindsOfARole) kinds.insert(kind);
  const bool has_room = kinds.contains(kind);
  if (!has_room && event.notes.empty())
    event.notes = {
        "the log has very many different errors, so what is counted here may include others like it"};
  std::vector<LogEvent>& spells = spells_[(has_room ? kind : rough_kind_of(event)) + node_of(event)];
  const auto same = std::ranges::find_if(std::views::reverse(spells),
                                         [&](const LogEvent& spell) { return !are_apart(spell, event); });
  if (same != spells.rend()) {
    add_repeat(*same, std::move(event));
    return;
  }
  if (spells.size() >= (is_of_a_node(event) ? kMostSpellsOfANode : kMostOtherSpells))
    join_the_closest(spells);
  spells.push_back(std::move(event));
}

void EventTally::add_host(int rank, const std::string& host) {
  if (evidence_.places.hosts.size() < kMostPlaces) evidence_.places.hosts.emplace(rank, host);
}

void EventTally::add_uuid(const LogFacts& facts) {
  if (evidence_.places.uuids.size() < kMostPlaces)
    evidence_.places.uuids.emplace(gpu_place(facts), facts.uuid);
}

void EventTally::add_file_of_tasks(const std::string& name) { evidence_.places.files_of_tasks.insert(name); }

void EventTally::add_log(const std::string& name, std::uint64_t lines) {
  evidence_.used.push_back(name);
  evidence_.lines += lines;
}

void EventTally::add_all(LogEvidence log) {
  for (LogEvent& event : log.events) add(std::move(event));
  evidence_.places.add(log.places);
  evidence_.used.insert(evidence_.used.end(), log.used.begin(), log.used.end());
  evidence_.lines += log.lines;
}

LogEvidence EventTally::evidence() const {
  LogEvidence all = evidence_;
  for (const auto& [key, spells] : spells_) all.events.insert(all.events.end(), spells.begin(), spells.end());
  std::ranges::stable_sort(all.events, [&](const LogEvent& one, const LogEvent& other) {
    if (one.quote.file == other.quote.file) return one.quote.line < other.quote.line;
    return std::ranges::find(all.used, one.quote.file) < std::ranges::find(all.used, other.quote.file);
  });
  return all;
}

}  // namespace gpudiag
