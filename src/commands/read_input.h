// Reads one input of `explain`, whatever its kind.
#pragma once

#include "commands/inputs.h"

namespace gpudiag {

// A log may have reports in it. The evidence of `run` or `check` comes as its report.
struct ReadInput {
  std::optional<JobEvidence> job;
  std::optional<LogEvidence> log;
  std::vector<Report> reports;
  std::vector<Unread> unread;
  bool is_saved_report = false;  // The input is that and nothing else.
};

Result<ReadInput> read_input(const Input& input, const ExplainOptions& options);

}  // namespace gpudiag
