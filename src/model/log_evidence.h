// What logs show, as plain values: each spell of an error once, however often it was printed.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "gpudiag/evidence.h"
#include "gpudiag/finding.h"
#include "knowledge/log_marks.h"
#include "knowledge/messages.h"
#include "model/collectives.h"
#include "model/log_facts.h"

namespace gpudiag {

// The time on a line. Logs leave out the year or the zone, and the kernel counts from its boot.
struct Stamp {
  std::optional<double> seconds;  // Since 1970. Without a year, as if in 2000; without a zone, as if in UTC.
  bool has_year = false;
  bool has_zone = false;
  std::optional<double> uptime;
};

struct LogEvent {
  Role role = Role::cause;
  std::string code;
  Blame blame = Blame::undetermined;
  std::string message;
  std::string help;
  std::vector<std::string> notes;
  LogFacts facts;
  std::optional<int> error;  // CUDA's, by today's number.
  bool thrown = false;       // The program cannot have missed it.
  bool doubted = false;      // Its line may be advice that only speaks of this error.
  bool is_retried = false;   // It is `handled` only by a retry, which may yet fail.
  Stack traceback;

  LogQuote quote;  // Its first line.
  std::uint64_t last_line = 0;
  Stamp first;
  Stamp last;
  std::optional<int> rank;         // Of the first line,
  std::set<int> ranks;             // and of all.
  std::set<std::string> programs;  // That the kernel's log names for it.
  int boot = 0;  // How many of its host's boots, and how many of the log's runs, came before it in its file.
  int run = 0;

  bool host_is_ambiguous = false;  // It is a short name, and the logs have several full names for it.
};

// A line that reports no error, but bears on those that do. Its text is not kept.
struct LogMark {
  MarkKind kind = MarkKind::end;
  std::string value;
  std::string file;
  std::uint64_t line = 0;
  Stamp stamp;
  std::string host;
  std::optional<int> rank;
};

// What a log says of where things are.
struct LogPlaces {
  std::map<int, std::string> hosts;          // By rank, or by a launcher's label.
  std::map<std::string, std::string> uuids;  // By `gpu_place`.
  std::set<std::string> files_of_tasks;      // In these, a launcher's labels are no ranks.

  void add(const LogPlaces& more);
};

inline std::string gpu_place(const LogFacts& facts) { return facts.host + " " + facts.gpu; }

// Of one file, or of the two streams of one program.
struct LogEvidence {
  std::uint64_t lines = 0;
  std::vector<LogEvent> events;
  std::vector<LogMark> marks;
  LogPlaces places;
  std::vector<std::string> used;
  std::vector<Gap> gaps;
  std::optional<double> written_at;   // The file's own time. No line in it is later.
  std::vector<RankRecord> watchdogs;  // Of the last run that has any.
  std::vector<RasAnswer> ras;         // The last two.
};

// Errors further apart than this have nothing to do with each other.
inline constexpr double kSameTimeSeconds = 600;

// By how many seconds `to` is later than `from`, where their clocks can be compared. Between files, a time
// without a zone is good only to a day.
std::optional<double> seconds_between(const Stamp& from, const Stamp& to, bool same_file);

// All of `early` was over more than `seconds`, or a boot, before `late` began. False where their times cannot
// tell.
bool ended_long_before(const LogEvent& early, const LogEvent& late, double seconds = kSameTimeSeconds);
bool are_apart(const LogEvent& one, const LogEvent& other, double seconds = kSameTimeSeconds);

// They are of different runs that were appended to one file.
bool in_other_runs(const LogEvent& one, const LogEvent& other);

// As "0000:3b:00", from any of the ways to spell a GPU's PCI address.
std::string plain_address(std::string_view address);

bool is_a_kernels_line(const LogQuote& quote);
bool is_from_kernel_log(const LogEvent& event);

// It speaks of one node's GPU or driver, so the same line from another node is another failure.
bool is_of_a_node(const LogEvent& event);

// An error of this kind leaves CUDA usable, so a program may catch it and go on.
bool can_be_handled(const LogEvent& event);

// By their hosts' names alone. Two that have none are of the same.
bool name_the_same_host(const LogEvent& one, const LogEvent& other);

// Events of one kind say the same, though perhaps of other nodes or at other times.
std::string kind_of(const LogEvent& event);

// Counts `repeat` into `known`. The earlier of the two gives the quote.
void add_repeat(LogEvent& known, LogEvent repeat);

}  // namespace gpudiag
