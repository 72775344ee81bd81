// Puts the times of a job's hosts on one scale. Its ranks start at about one moment, and its end spreads
// quickly too. So a host whose start and end both lie off by about the same has a clock that is off; one
// whose start alone does only started late.
#pragma once

#include <map>

#include "gpudiag/finding.h"

namespace gpudiag {

class HostClocks {
 public:
  explicit HostClocks(const std::vector<ProcessResult>& processes);

  // When it failed or ended, by the clock of the host that started first. Later than any other, if that is
  // not known.
  [[nodiscard]] double time_of(const ProcessResult& process) const;

  // Why `first` may not have come before `next`. Empty when that is clear.
  static std::string doubt(const ProcessResult& first, const ProcessResult& next);

 private:
  std::map<std::string, double> offsets_;
};

}  // namespace gpudiag
