#include "read/log/event_tally.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace gpudiag {
namespace {

constexpr std::size_t kMostKindsOfARole = 128;
constexpr std::size_t kMostPlaces = 1 << 20;
// A node's errors keep more, since a job's failure is set against the time of each.
constexpr std::size_t kMostSpellsOfANode = 4096;
constexpr std::size_t kMostOtherSpells = 64;
constexpr std::size_t kMostSpellsCompared = 64;
constexpr std::size_t kMostKindsOfMarks = 1 << 17;
constexpr std::size_t kMarksAtEachEnd = 4;
constexpr std::size_t kStepsAtEachEnd = 24;

// The first spell keeps its time, or it would seem to have lasted until then.
void count_the_second_into_the_first(std::deque<LogEvent>& spells) {
  spells[0].quote.count += spells[1].quote.count;
  spells[0].ranks.merge(spells[1].ranks);
  spells.erase(spells.begin() + 1);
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
  const std::string host =
      facts.host.empty() ? wording::kLabelOfAHost.capture(event.quote.text, "host") : facts.host;
  return "\n" + (host.empty() ? std::to_string(facts.rank.value_or(-1)) : host);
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
  std::deque<LogEvent>& spells = spells_[(has_room ? kind : rough_kind_of(event)) + node_of(event)];
  auto recent = spells | std::views::reverse | std::views::take(kMostSpellsCompared);
  const auto same = std::ranges::find_if(recent, [&](const LogEvent& spell) {
    return !are_apart(spell, event) && !in_other_runs(spell, event);
  });
  if (same != recent.end()) {
    add_repeat(*same, std::move(event));
    return;
  }
  if (spells.size() >= (is_of_a_node(event) ? kMostSpellsOfANode : kMostOtherSpells))
    count_the_second_into_the_first(spells);
  spells.push_back(std::move(event));
}

void EventTally::add_mark(LogMark mark) {
  const bool is_step = mark.kind == MarkKind::step;
  const bool is_of_a_host = mark.kind <= MarkKind::bug_report;
  const std::string key = fmt::format("{}\n{}\n{}\n{}", mark.file, static_cast<int>(mark.kind),
                                      is_of_a_host ? mark.host : "", is_step ? "" : mark.value);
  if (marks_.size() >= kMostKindsOfMarks && !marks_.contains(key)) return;
  std::deque<LogMark>& marks = marks_[key];
  // These hold for the whole log, and a progress bar is one line.
  const bool is_timeless = mark.kind == MarkKind::setting || mark.kind == MarkKind::application;
  if (!marks.empty() && (is_timeless || (marks.back().line == mark.line && !mark.stamp.seconds))) return;
  const std::size_t at_each_end = is_step ? kStepsAtEachEnd : kMarksAtEachEnd;
  if (marks.size() == 2 * at_each_end) marks.erase(marks.begin() + static_cast<std::ptrdiff_t>(at_each_end));
  marks.push_back(std::move(mark));
}

void EventTally::add_host(int rank, const std::string& host) {
  if (evidence_.places.hosts.size() < kMostPlaces) evidence_.places.hosts.emplace(rank, host);
}

void EventTally::add_uuid(const LogFacts& facts) {
  if (evidence_.places.uuids.size() < kMostPlaces)
    evidence_.places.uuids.emplace(gpu_place(facts), facts.uuid);
}

void EventTally::add_file_of_tasks(const std::string& name) { evidence_.places.files_of_tasks.insert(name); }

void EventTally::add_all(LogEvidence log) {
  for (LogEvent& event : log.events) add(std::move(event));
  for (LogMark& mark : log.marks) add_mark(std::move(mark));
  evidence_.places.add(log.places);
  std::ranges::move(log.watchdogs, std::back_inserter(evidence_.watchdogs));
  std::ranges::move(log.ras, std::back_inserter(evidence_.ras));
  evidence_.used.insert(evidence_.used.end(), log.used.begin(), log.used.end());
  evidence_.lines += log.lines;
}

LogEvidence EventTally::evidence() const {
  LogEvidence all = evidence_;
  for (const auto& [key, spells] : spells_) all.events.insert(all.events.end(), spells.begin(), spells.end());
  for (const auto& [key, marks] : marks_) all.marks.insert(all.marks.end(), marks.begin(), marks.end());
  std::ranges::stable_sort(all.events, [&](const LogEvent& one, const LogEvent& other) {
    if (one.quote.file == other.quote.file) return one.quote.line < other.quote.line;
    return std::ranges::find(all.used, one.quote.file) < std::ranges::find(all.used, other.quote.file);
  });
  return all;
}

}  // namespace gpudiag
