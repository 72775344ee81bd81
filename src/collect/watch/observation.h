// How a program is put under observation, and what its recorders leave in the live folder.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "collect/child/spawn.h"
#include "gpudiag/commands.h"

namespace gpudiag {

// The driver can map a page for breadcrumbs only if it is in memory, not on a disk.
inline constexpr const char* kSharedMemory = "/dev/shm";

inline constexpr std::chrono::milliseconds kUsualHold = std::chrono::seconds(2);

// What becomes of a process after a fault's dump.
enum class AfterDump {
  aborts,        // As `run` has it, and nobody need be told.
  sees_error,    // Where that is safe. It ends by SIGABRT as it exits.
  keeps_status,  // The same, but it ends as it likes.
};

struct Observation {
  Mode mode = Mode::dump;
  fs::path live_folder;
  std::string dump_file;  // The driver expands %p in it.
  fs::path check_folder;
  bool for_hangs = false;  // Breadcrumbs in either mode, and a pipe that asks for a dump.
  std::optional<std::uint64_t> guard_alignment;
  std::optional<std::uint64_t> printf_fifo_bytes;
  AfterDump after_dump = AfterDump::aborts;
  std::chrono::milliseconds longest_hold{};  // While its memory is read. 0 is not at all.
  std::optional<CaptureOptions> capture;
  bool without_pools = false;
};

EnvironmentChanges observed_environment(const Observation& observation);

// Says which of gpudiag's files the mode needs and is missing.
Result<> check_recorder(Mode mode);

inline constexpr const char* kDumpPipe =
    "pipe";  // The kind of file that the driver makes in the live folder.

struct LiveFile {
  int pid = 0;
  int value = 0;
  std::string kind;
  fs::path path;
};

std::vector<LiveFile> live_files(const fs::path& folder);

// A ring's recording without its unused space; or, for a marker, why there is no ring.
Result<std::string> recording_in(const LiveFile& file);

}  // namespace gpudiag
