// Puts the findings of a job's processes in order, and counts a failure that many of them had once.
#pragma once

#include "model/diagnosis.h"

namespace gpudiag {

// Tells one process of a job from the others.
struct ProcessId {
  std::string host;
  std::optional<int> pid;
  std::optional<int> rank;

  auto operator<=>(const ProcessId&) const = default;
};

// Of a process, or of the process that a finding is about.
ProcessId id_of(const auto& subject) { return {subject.host, subject.pid, subject.rank}; }

void order_findings(JobAccount& job);

}  // namespace gpudiag
