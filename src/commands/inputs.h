// Finds what the paths given to `explain` hold, tells each kind of input from the others, and reads it.
#pragma once

#include "base/files.h"
#include "gpudiag/commands.h"
#include "read/log/event_tally.h"

namespace gpudiag {

enum class InputKind { log, dump, recording, report, bundle, evidence };

struct Input {
  fs::path path;
  fs::path name;          // As the report gives it: within its folder, if it was found in one.
  bool is_found = false;  // In a folder. The user did not name it, so it may be anything.
};

struct ReadInput {
  InputKind kind = InputKind::log;
  std::optional<Report> report;  // What it shows alone. A log has none: its events go to the tally.
  std::string problem;           // Why a log was read only in part.
};

// A folder stands for its files and evidence folders, up to four levels down, but for those that are hidden
// or empty.
Result<std::vector<Input>> list_inputs(const ExplainOptions& options);

// Of a file, by how it starts. Whatever is nothing else is taken for a log.
InputKind kind_of(std::string_view start, const fs::path& path);

Result<ReadInput> read_input(const Input& input, const ExplainOptions& options, EventTally& logs);

}  // namespace gpudiag
