// Gathers the events of a log by their kind, their node and their spell of time. Its memory grows with the
// number of nodes that have an error, and with nothing else.
#pragma once

#include <deque>
#include <unordered_set>

#include "model/log_evidence.h"

namespace gpudiag {

class EventTally {
 public:
  void add(LogEvent event);
  void add_mark(LogMark mark);
  void add_host(int rank, const std::string& host);
  void add_uuid(const LogFacts& facts);
  void add_file_of_tasks(const std::string& name);
  // All that another tally gathered.
  void add_all(LogEvidence log);

  [[nodiscard]] LogEvidence evidence() const;

 private:
  LogEvidence evidence_;  // Without its events and its marks.
  std::map<std::string, std::deque<LogEvent>> spells_;
  std::map<std::string, std::deque<LogMark>> marks_;
  std::map<Role, std::unordered_set<std::string>> kinds_;
};

}  // namespace gpudiag
