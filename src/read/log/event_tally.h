// Gathers the events of any number of logs by their kind, in bounded memory.
#pragma once

#include <unordered_map>

#include "model/log_evidence.h"

namespace gpudiag {

class EventTally {
 public:
  void add(LogEvent event);
  void add_place(const std::string& of, const std::string& place);
  void add_log(const std::string& name, std::uint64_t lines);
  [[nodiscard]] LogEvidence evidence() const;

 private:
  LogEvidence evidence_;
  std::unordered_map<std::string, std::size_t> kinds_;
  std::map<Role, std::size_t> kinds_by_role_;
};

}  // namespace gpudiag
