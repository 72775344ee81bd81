// Follows the course of one log: its boots and its runs, and how it ends.
#pragma once

#include <set>

#include "read/log/event_tally.h"
#include "read/log/log_line.h"

namespace gpudiag {

class LogCourse {
 public:
  // Steps are on every line of a log, so they are looked for only in this much of its end.
  static constexpr std::size_t kTailBytes = 32 << 10;

  LogCourse(std::string name, EventTally& tally);

  void keep_as_tail(std::string_view bytes);
  void take(const std::vector<LogMark>& marks, const LogLine& line, std::uint64_t number);
  // Gives the event its boot and its run. A Python traceback is `chained` if it continues the one before.
  void place(LogEvent& event, bool is_chained);
  void finish(std::uint64_t line_feeds);
  [[nodiscard]] int run() const { return run_; }

 private:
  void add(LogMark mark, const LogLine& line, std::uint64_t number);
  void take_start_of_run(const LogLine& line);
  [[nodiscard]] bool shows_another_run(const LogEvent& event) const;
  void read_tail(std::uint64_t line_feeds);

  std::string name_;
  EventTally& tally_;
  std::string tail_;
  std::map<std::string, int> boots_;  // By host. A journal's line between boots names none.
  int run_ = 0;
  bool run_has_failed_ = false;
  std::string last_start_;
  std::string start_of_each_node_;  // It came twice in one run, so it begins no other.
  std::string dead_script_;         // Of the last exception that nothing caught.
  std::optional<std::uint64_t> first_error_line_;
  std::optional<int> bare_label_;  // "17: " may be a rank, or the number of a test or a line.
  bool has_ranks_ = false;
};

}  // namespace gpudiag
