// What logs show, as plain values: each kind of error once, however often it was printed.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "gpudiag/evidence.h"
#include "gpudiag/finding.h"
#include "knowledge/messages.h"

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
  std::map<std::string, std::string> facts;  // By the names that knowledge/messages.h lists.
  std::optional<int> error;                  // CUDA's, by today's number.
  bool thrown = false;                       // The program cannot have missed it.
  Stack traceback;

  LogQuote quote;  // Its first line.
  std::uint64_t last_line = 0;
  Stamp first;
  Stamp last;
  std::optional<int> rank;  // Of the first line,
  std::set<int> ranks;      // and of all.

  // Empty when it is not known.
  [[nodiscard]] std::string fact(const std::string& name) const {
    return facts.contains(name) ? facts.at(name) : "";
  }
};

struct LogEvidence {
  std::uint64_t lines = 0;
  std::vector<LogEvent> events;
  std::map<std::string, std::string> places;  // "rank 3" to its host, and "HOST PCI-ADDRESS" to a GPU's UUID.
  std::vector<std::string> used;
  std::vector<Gap> gaps;
};

// By how many seconds `to` is later than `from`, where their clocks can be compared. Between files, a time
// without a zone is good only to a day.
std::optional<double> seconds_between(const Stamp& from, const Stamp& to, bool same_file);

}  // namespace gpudiag
