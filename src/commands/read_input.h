// Reads one input of `explain`, whatever its kind.
#pragma once

#include "commands/input_kinds.h"
#include "commands/inputs.h"
#include "read/flight/flight_record.h"
#include "read/log/log_file.h"

namespace gpudiag {

// A log may have reports and captures in it. The evidence of `run` or `check` comes as its report.
struct ReadInput {
  std::optional<JobEvidence> job;
  std::vector<LogEvidence> logs;
  std::vector<Report> reports;
  std::vector<Capture> captures;
  std::vector<FlightRecord> flight;
  std::vector<Unread> unread;
  bool is_saved_report = false;  // The input is that and nothing else.
};

Result<ReadInput> read_input(const Input& input, const ExplainOptions& options);

// From a Flight Recorder dump, or from the JSON of `ncclras`.
Result<> add_rank_states(FileKind kind, const Input& input, InputStream& stream, ReadInput& read);

// With the reports and captures that stood in it.
void add_log(const Input& input, ReadLog log, ReadInput& read);

}  // namespace gpudiag
