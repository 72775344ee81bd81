#include "supervisor/observed_run.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "base/installation.h"
#include "base/scratch_folder.h"
#include "base/words.h"
#include "evidence/process_folder.h"
#include "gpudiag/report.h"
#include "recording/format.h"
#include "recording/reader.h"

namespace gpudiag {
namespace {

// The driver can map a page for breadcrumbs only if it is in memory, not on a disk.
constexpr const char* kSharedMemory = "/dev/shm";

// Moves what the recorder left in shared memory to the evidence.
Result<> keep_recording(const fs::path& shared, const fs::path& folder) {
  for (const fs::path& path : files_in(shared)) {
    if (path.extension() == format::kRefusedSuffix) {
      const std::string error = path.stem().extension().string();
      return Error{fmt::format("the recorder could not reserve 4 MiB in {}: {}", kSharedMemory,
                               std::generic_category().message(std::stoi(error.substr(1))))};
    }
    const Result<MappedFile> ring = MappedFile::open(path);
    const Result<std::string> compact = ring ? compact_recording(ring->bytes()) : ring.error();
    if (!compact) return compact.error();
    return write_file(folder / process_file::kRecording, *compact);
  }
  if (!is_there(installation::recorder())) {
    return Error{fmt::format("`{}` is missing; install gpudiag again", installation::recorder().string())};
  }
  return Error{"the driver did not load the recorder, or the program never started CUDA"};
}

}  // namespace

Result<Outcome> run_observed(Child child, const fs::path& folder) {
  std::error_code code;
  fs::create_directories(folder, code);
  if (code) return file_error("make", folder, code);
  child.output_file = folder / process_file::kOutput;
  child.error_file = folder / process_file::kErrors;
  child.environment["GPUDIAG_CHECK_DIR"] = fs::absolute(folder);

  const Result<ScratchFolder> shared = ScratchFolder::create(kSharedMemory);
  if (shared) {
    child.environment["CUDA_INJECTION64_PATH"] = installation::recorder();
    child.environment[format::kFolderVariable] = shared->path();
  }
  const Outcome outcome = supervise(child);
  spdlog::debug("`{}` {} ({} s)", printable(fmt::to_string(fmt::join(child.command, " "))),
                printable(words::ending(outcome)), outcome.seconds);

  std::vector<Gap> gaps;
  const Result<> kept = shared ? keep_recording(shared->path(), folder) : shared.error();
  if (!kept) gaps.push_back({"the recording", kept.error().message});
  if (const Result<> sealed = seal_process_folder(folder, outcome, gaps); !sealed) return sealed.error();
  return outcome;
}

}  // namespace gpudiag
