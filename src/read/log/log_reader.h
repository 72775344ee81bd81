// Reads logs into evidence. Time is linear in their size, and memory does not grow with it.
#pragma once

#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "read/log/event_tally.h"
#include "read/log/line_finder.h"
#include "read/log/log_course.h"
#include "read/log/ras_lines.h"
#include "read/log/watchdog_lines.h"

namespace gpudiag {

// One log. It joins the lines that belong together: a traceback, its error, and the details below it.
class LogReader {
 public:
  LogReader(std::string name, EventTally& tally);
  LogReader(const LogReader&) = delete;
  LogReader& operator=(const LogReader&) = delete;

  void feed(std::string_view bytes);
  // A log that comes in these must be given its last `LogCourse::kTailBytes` again.
  void feed(const LineFinder::Skimmed& piece) { finder_.feed(piece); }
  void keep_as_tail(std::string_view bytes) { course_.keep_as_tail(bytes); }
  // One of gpudiag's own, or of nvidia-smi's.
  [[nodiscard]] bool has_seen_a_report() const { return has_seen_a_report_; }
  void finish();

 private:
  // What is under way in one process. Those of a job print into one log at once.
  struct Speaker {
    std::optional<LogEvent> open;  // It may yet get details.
    std::deque<SourceFrame> frames;
    std::uint64_t last_frame_line = 0;
    bool is_chained = false;                       // The traceback continues the one before.
    std::optional<std::uint64_t> last_error_line;  // NCCL's own words are on the next.
  };

  struct Meaning {
    std::optional<LogEvent> event;
    std::vector<LogMark> marks;
  };

  void take(const LineFinder::Found& found);
  // False if the line says nothing.
  bool take(const LogLine& line, std::uint64_t number);
  void take_event(LogEvent event, const LogLine& line, std::uint64_t number);
  void take_last_error(const LogLine& line, std::uint64_t number);
  const Meaning& remembered_meaning(const LogLine& line);
  void take_places(const LogEvent& event);
  void take_command(const LogEvent& event);
  static void take_detail(const LogEvent& detail, std::uint64_t number, Speaker& speaker);
  void open(LogEvent event, const LogLine& line, std::uint64_t number, Speaker& speaker);
  void close(Speaker& speaker);
  void find_command(LogEvent& event) const;

  std::string name_;
  std::optional<int> rank_in_name_;
  EventTally& tally_;
  LineFinder finder_;
  LogCourse course_;
  WatchdogLines watchdogs_;
  RasLines ras_;
  std::map<std::string, Speaker> speakers_;
  std::unordered_map<std::string, Meaning> meanings_;
  std::unordered_set<std::string> idle_shapes_;  // Of lines that had a failure's word, and said nothing.
  std::optional<std::uint64_t> last_event_line_;
  bool has_seen_a_report_ = false;
  std::string next_host_;
  std::deque<std::string> commands_;                    // The latest first.
  std::pair<std::uint64_t, std::string> last_command_;  // With its line.
  std::string failed_target_;                           // Ninja names it before the compiler's output.
};

}  // namespace gpudiag
