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

// With other flags, driver 580 cuts dumps off, or swallows the error so that the program goes on.
void ask_for_dump(Child& child, const fs::path& folder) {
  child.working_folder = folder;  // The driver would expand any % in the folder's path.
  child.dump_file = folder / process_file::kDump;
  child.environment["CUDA_ENABLE_COREDUMP_ON_EXCEPTION"] = "1";
  child.environment["CUDA_COREDUMP_FILE"] = process_file::kDump;
  child.environment["CUDA_COREDUMP_GENERATION_FLAGS"] =
      "skip_nonrelocated_elf_images,skip_global_memory,skip_shared_memory,skip_local_memory,skip_constbank_"
      "memory";
  for (const char* name : {"CUDA_INJECTION64_PATH", "CUDA_ENABLE_LIGHTWEIGHT_COREDUMP",
                           "CUDA_ENABLE_CPU_COREDUMP_ON_EXCEPTION"}) {
    child.environment[name] = std::nullopt;
  }
}

Outcome run_traced(Child& child, const fs::path& folder, std::vector<Gap>& gaps) {
  const Result<ScratchFolder> shared = ScratchFolder::create(kSharedMemory);
  if (shared) {
    child.environment["CUDA_INJECTION64_PATH"] = installation::recorder();
    child.environment[format::kFolderVariable] = shared->path();
  }
  Outcome outcome = supervise(child);
  const Result<> kept = shared ? keep_recording(shared->path(), folder) : shared.error();
  if (!kept) gaps.push_back({"the recording", kept.error().message});
  return outcome;
}

}  // namespace

Result<Outcome> run_observed(Child child, Mode mode, const fs::path& folder) {
  std::error_code code;
  fs::create_directories(folder, code);
  if (code) return file_error("make", folder, code);
  child.output_file = folder / process_file::kOutput;
  child.error_file = folder / process_file::kErrors;
  child.environment["GPUDIAG_CHECK_DIR"] = fs::absolute(folder);

  std::vector<Gap> gaps;
  if (mode == Mode::dump) ask_for_dump(child, folder);
  const Outcome outcome = mode == Mode::dump ? supervise(child) : run_traced(child, folder, gaps);
  spdlog::debug("`{}` {} ({} s)", printable(fmt::to_string(fmt::join(child.command, " "))),
                printable(words::ending(outcome)), outcome.seconds);
  if (const Result<> sealed = seal_process_folder(folder, outcome, gaps); !sealed) return sealed.error();
  return outcome;
}

}  // namespace gpudiag
