// The folder that holds one process's evidence. docs/evidence.md lists its files.
#pragma once

#include <optional>

#include "base/files.h"
#include "gpudiag/evidence.h"

namespace gpudiag {

namespace process_file {
inline constexpr std::string_view kProcess = "process.json";
inline constexpr std::string_view kRecording = "recording.bin";
inline constexpr std::string_view kDump = "dump.core";  // It may be compressed, and have a suffix for that.
inline constexpr std::string_view kOutput = "stdout.txt";
inline constexpr std::string_view kErrors = "stderr.txt";
}  // namespace process_file

// Completes the folder of a process that has just ended. It adds what can be worked out only here and now:
// the source lines of the recorded calls and of the dump, and the measures of the result checks.
// Of `seen` it takes the outcome, what was witnessed, and the gaps.
Result<> seal_process_folder(const fs::path& folder, const ProcessEvidence& seen);

// What cannot be read is listed in `gaps`, beside all that could.
ProcessEvidence read_process_folder(const fs::path& folder);

// For a process whose folder cannot be sealed, or not yet. Each adds to what was `seen`. The second may take
// seconds.
ProcessEvidence with_dump(ProcessEvidence seen, const fs::path& dump_file);
ProcessEvidence with_host_lines(ProcessEvidence seen);

// A recording or a dump on its own, with source lines from the files that it names if they are still there.
Result<ProcessEvidence> read_lone_recording(const fs::path& file);
ProcessEvidence lone_dump(Dump dump, const fs::path& file, const SourceMap& map);

}  // namespace gpudiag
