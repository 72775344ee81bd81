#include "collect/watch/observed_run.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "base/scratch_folder.h"
#include "base/words.h"
#include "collect/watch/observation.h"
#include "contract/live_folder.h"
#include "gpudiag/report.h"
#include "read/stored/process_folder.h"

namespace gpudiag {
namespace {

// Moves what the recorder left in shared memory to the evidence.
Result<> keep_recording(const fs::path& shared, Mode mode, const fs::path& folder) {
  for (const LiveFile& file : live_files(shared)) {
    if (file.kind != live::kRing && file.kind != live::kRefused) continue;
    const Result<std::string> recording = recording_in(file);
    return recording ? write_file(folder / process_file::kRecording, *recording) : recording.error();
  }
  if (Result<> installed = check_recorder(mode); !installed) return installed;
  return Error{"the driver did not load the recorder, or the program never started CUDA"};
}

}  // namespace

Result<Outcome> run_observed(Child child, Mode mode, const fs::path& folder) {
  std::error_code code;
  fs::create_directories(folder, code);
  if (code) return file_error("make", folder, code);
  child.output_file = folder / process_file::kOutput;
  child.error_file = folder / process_file::kErrors;
  if (mode == Mode::dump) {
    child.working_folder = folder;  // The driver would expand any % in the folder's path.
    child.dump_file = folder / process_file::kDump;
    child.environment["CUDA_INJECTION64_PATH"] = std::nullopt;
  }
  const Result<ScratchFolder> shared = ScratchFolder::create(kSharedMemory);
  for (auto& [name, value] : observed_environment(
           {mode, shared ? shared->path() : "", std::string(process_file::kDump), fs::absolute(folder)}))
    child.environment[name] = std::move(value);

  const Outcome outcome = supervise(child);
  ProcessEvidence seen{.outcome = outcome};
  const Result<> kept = shared ? keep_recording(shared->path(), mode, folder) : shared.error();
  if (!kept) seen.gaps.push_back({"the recording", kept.error().message});
  spdlog::debug("`{}` {} ({} s)", printable(fmt::to_string(fmt::join(child.command, " "))),
                printable(words::ending(outcome)), outcome.seconds);
  if (const Result<> sealed = seal_process_folder(folder, seen); !sealed) return sealed.error();
  return outcome;
}

}  // namespace gpudiag
