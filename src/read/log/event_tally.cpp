#include "read/log/event_tally.h"

#include <algorithm>

namespace gpudiag {
namespace {

constexpr std::size_t kMostKindsOfARole = 128;
constexpr std::size_t kMostRanks = 4096;
constexpr std::size_t kMostPlaces = 16'384;

std::string broad_kind(const LogEvent& event) {
  return event.code + ' ' + std::to_string(static_cast<int>(event.role));
}

std::string narrow_kind(const LogEvent& event) {
  std::string kind =
      broad_kind(event) + (event.thrown ? " thrown " : " ") + std::to_string(event.error.value_or(0));
  for (const char* name : {"name", "xid", "gpu", "file", "line", "condition", "stage", "source", "headline"})
    kind.append("\n").append(event.fact(name));
  if (event.facts.contains("gpu")) return kind + event.fact("host");
  // These have no meaning but their words.
  if (event.role == Role::host_failure || event.role == Role::aftermath ||
      code::kUnrecognisedError == event.code) {
    const std::size_t length = event.role == Role::aftermath ? 12 : 100;
    std::ranges::copy_if(event.quote.text.substr(0, length), std::back_inserter(kind),
                         [](char c) { return c < '0' || c > '9'; });
  }
  return kind;
}

bool is_earlier(const LogEvent& event, const LogEvent& other) {
  const bool same_file = event.quote.file == other.quote.file;
  const double later_by = seconds_between(other.first, event.first, same_file).value_or(0);
  return later_by != 0 ? later_by < 0 : same_file && event.quote.line < other.quote.line;
}

}  // namespace

void EventTally::add(LogEvent event) {
  std::string kind = narrow_kind(event);
  // Past the limit, events are told apart by their code alone, so that no kind of failure is lost.
  if (!kinds_.contains(kind) && ++kinds_by_role_[event.role] > kMostKindsOfARole) kind = broad_kind(event);
  const auto [entry, is_new] = kinds_.try_emplace(kind, evidence_.events.size());
  if (is_new) {
    evidence_.events.push_back(std::move(event));
    return;
  }
  LogEvent& known = evidence_.events[entry->second];
  if (is_earlier(event, known)) std::swap(event, known);
  known.quote.count += event.quote.count;
  if (known.ranks.size() < kMostRanks) known.ranks.merge(event.ranks);
  if (event.quote.file == known.quote.file && event.last_line > known.last_line) {
    known.last_line = event.last_line;
    known.last = event.last;
  }
}

void EventTally::add_place(const std::string& of, const std::string& place) {
  if (evidence_.places.size() < kMostPlaces) evidence_.places.emplace(of, place);
}

void EventTally::add_log(const std::string& name, std::uint64_t lines) {
  evidence_.used.push_back(name);
  evidence_.lines += lines;
}

LogEvidence EventTally::evidence() const {
  std::map<std::string, std::size_t> order;
  for (const std::string& name : evidence_.used) order.emplace(name, order.size());
  LogEvidence sorted = evidence_;
  std::ranges::stable_sort(sorted.events, {},
                           [&](const LogEvent& e) { return std::pair(order[e.quote.file], e.quote.line); });
  return sorted;
}

}  // namespace gpudiag
