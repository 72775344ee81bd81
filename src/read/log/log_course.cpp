#include "read/log/log_course.h"

#include <algorithm>
#include <utility>

#include "base/words.h"
#include "read/log/line_finder.h"
#include "read/log/line_meaning.h"

namespace gpudiag {
namespace {

constexpr std::size_t kMostHostsWithBoots = 1 << 16;
const Pattern kNameOfAJobsLog = R"((?i)slurm|rank|mpi|srun)";

// The script that an exception ended. Empty if its traceback does not reach that far out.
std::string script_of(const LogEvent& event) {
  const bool is_whole = !event.traceback.empty() && event.traceback.back().function == "<module>";
  return is_whole ? event.traceback.back().file : "";
}

}  // namespace

LogCourse::LogCourse(std::string name, EventTally& tally)
    : name_(std::move(name)),
      tally_(tally),
      has_ranks_(kNameOfAJobsLog.occurs_in(name_.substr(name_.rfind('/') + 1))) {}

void LogCourse::keep_as_tail(std::string_view bytes) {
  if (bytes.size() >= kTailBytes) tail_.clear();
  if (tail_.size() > 2 * kTailBytes) tail_.erase(0, tail_.size() - kTailBytes);
  tail_ += bytes.substr(bytes.size() - std::min(bytes.size(), kTailBytes));
}

void LogCourse::take(const std::vector<LogMark>& marks, const LogLine& line, std::uint64_t number) {
  if (line.origin.label && !bare_label_ && line.has_bare_label) bare_label_ = line.origin.label;
  const bool names_a_rank = line.origin.rank && !(line.origin.rank_is_label && line.has_bare_label);
  has_ranks_ = has_ranks_ || names_a_rank || (line.origin.label && line.origin.label != bare_label_);
  for (const LogMark& mark : marks) {
    if (mark.kind == MarkKind::ranks) {
      has_ranks_ = true;
    } else if (mark.kind == MarkKind::run) {
      const int before = run_;
      take_start_of_run(line);
      if (run_ != before) add(mark, line, number);
    } else {
      if (mark.kind == MarkKind::boot && boots_.size() < kMostHostsWithBoots) ++boots_[line.origin.host];
      add(mark, line, number);
    }
  }
}

void LogCourse::add(LogMark mark, const LogLine& line, std::uint64_t number) {
  mark.file = name_;
  mark.line = number;
  mark.stamp = line.stamp;
  mark.host = line.origin.host;
  mark.rank = line.origin.rank;
  tally_.add_mark(std::move(mark));
}

// The nodes of one job may each print their command, and a slow one after another's error.
void LogCourse::take_start_of_run(const LogLine& line) {
  if (line.origin.rank || line.text == start_of_each_node_) return;
  if (!run_has_failed_ && line.text == last_start_) start_of_each_node_ = line.text;
  last_start_ = line.text;
  if (std::exchange(run_has_failed_, false)) ++run_;
  dead_script_.clear();
}

// One script cannot die twice, but its ranks can, of each other's deaths.
bool LogCourse::shows_another_run(const LogEvent& event) const {
  return event.role == Role::host_failure && !event.rank && !event.facts.pid && !dead_script_.empty() &&
         script_of(event) == dead_script_ && !wording::kEchoOnTheHost.occurs_in(event.quote.text);
}

void LogCourse::place(LogEvent& event, bool is_chained) {
  if (!is_chained && shows_another_run(event)) {
    ++run_;
    tally_.add_mark({.kind = MarkKind::run, .file = name_, .line = event.quote.line});
  }
  if (!event.traceback.empty()) dead_script_ = script_of(event);
  run_has_failed_ = run_has_failed_ || (event.role <= Role::host_failure && !is_from_kernel_log(event));
  if (!first_error_line_) first_error_line_ = event.quote.line;

  const auto boots_of = [&](const std::string& host) { return boots_.contains(host) ? boots_.at(host) : 0; };
  event.boot = boots_of("") + (event.facts.host.empty() ? 0 : boots_of(event.facts.host));
  event.run = run_;
}

void LogCourse::read_tail(std::uint64_t line_feeds) {
  std::string room;
  std::string_view tail = tail_;
  if (tail.size() >= kTailBytes) {
    tail = tail.substr(tail.size() - kTailBytes);
    tail.remove_prefix(std::min(tail.find_first_of("\r\n"), tail.size()));
  }
  tail = without_escapes(tail, room);
  std::uint64_t number = line_feeds - static_cast<std::uint64_t>(std::ranges::count(tail, '\n'));
  std::optional<std::pair<LogLine, std::uint64_t>> last_stamped;
  for (const std::string_view whole : words::split(tail, '\n')) {
    // Before the first error, only a label can be of use.
    if (++number < first_error_line_ && (has_ranks_ || !bare_label_)) continue;
    for (const std::string_view part : words::split(whole, '\r')) {
      for (LogLine& line : unwrap_line(part)) {
        take(number > first_error_line_ ? closing_marks_of(line) : std::vector<LogMark>(), line, number);
        if (line.stamp.seconds || line.stamp.uptime) last_stamped = {std::move(line), number};
      }
    }
  }
  if (last_stamped) add({MarkKind::end}, last_stamped->first, last_stamped->second);
}

void LogCourse::finish(std::uint64_t line_feeds) {
  if (!first_error_line_) return;
  read_tail(line_feeds);
  if (bare_label_ && !has_ranks_) tally_.add_file_of_tasks(name_);
}

}  // namespace gpudiag
