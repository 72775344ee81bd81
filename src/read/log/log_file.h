// Reads a log from a file or a stream, and refuses what is no text.
#pragma once

#include "base/input_stream.h"
#include "gpudiag/commands.h"
#include "read/log/event_tally.h"

namespace gpudiag {

// Says why a file that starts so is no text.
Result<> check_text(std::string_view start);

// As a finding's quotes give it.
std::string log_name(const fs::path& path);

// The error does not name the file. Damage further on is left in `stream.problem()`.
Result<> read_log(const fs::path& path, InputStream& stream, EventTally& tally, const Progress& on_progress);

}  // namespace gpudiag
