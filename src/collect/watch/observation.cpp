#include "collect/watch/observation.h"

#include <fmt/format.h>

#include <cstdlib>
#include <sstream>

#include "base/installation.h"
#include "collect/node/kernel_module.h"
#include "collect/watch/dump_settings.h"
#include "collect/watch/pools.h"
#include "contract/live_folder.h"
#include "read/recording/reader.h"

namespace gpudiag {
namespace {

std::string appended(const char* variable, const std::string& entry) {
  const char* before = std::getenv(variable);
  return before != nullptr && *before != '\0' ? fmt::format("{}:{}", before, entry) : entry;
}

// LD_PRELOAD cannot quote a space or a colon.
std::string preload_path(const fs::path& live_folder) {
  const fs::path library = installation::preload();
  if (library.string().find_first_of(" :") == std::string::npos) return library;
  const fs::path link = live_folder / library.filename();
  std::error_code ignored;
  fs::create_symlink(library, link, ignored);
  return link;
}

std::optional<std::string> text_of(std::optional<std::uint64_t> number) {
  return number ? std::optional(std::to_string(*number)) : std::nullopt;
}

std::optional<std::string> flag(bool on) { return on ? std::optional("1") : std::nullopt; }

// The tap asks the driver's library, which may be newer or older than the kernel's module.
std::optional<std::string> abort_reason(const Observation& observation) {
  if (observation.mode != Mode::dump || observation.after_dump == AfterDump::aborts) return std::nullopt;
  const bool is_proved = live::may_be_proved(kernel_module_version());
  return std::to_string(static_cast<int>(is_proved ? live::AbortReason::kNone : live::AbortReason::kDriver));
}

// A container has 64 MB unless it was given more, and the program needs some of that.
bool has_little_room(const fs::path& folder) {
  constexpr std::uintmax_t kPlenty = std::uintmax_t{512} << 20U;
  std::error_code ignored;
  return fs::space(folder, ignored).available < kPlenty;
}

}  // namespace

EnvironmentChanges observed_environment(const Observation& observation) {
  const bool dumps = observation.mode == Mode::dump;
  EnvironmentChanges changes = {
      {"GPUDIAG_CHECK_DIR", observation.check_folder},
      {"CUDA_ENABLE_COREDUMP_ON_EXCEPTION", flag(dumps)},
      {"CUDA_ENABLE_USER_TRIGGERED_COREDUMP", flag(dumps && observation.for_hangs)}};
  if (observation.without_pools) changes.merge(environment_without_pools());
  if (observation.mode == Mode::sanitize) return changes;
  if (dumps) {
    changes.merge(light_dump_settings(kernel_module_version()));
    changes["CUDA_COREDUMP_FILE"] = observation.dump_file;
  }
  const fs::path& live = observation.live_folder;
  if (dumps && observation.for_hangs)
    changes["CUDA_COREDUMP_PIPE"] = fmt::format("{}/%p.0.{}", live.string(), kDumpPipe);
  if (!dumps) changes["CUDA_INJECTION64_PATH"] = installation::recorder();
  changes["LD_PRELOAD"] = appended("LD_PRELOAD", preload_path(live));
  // A program built with AddressSanitizer refuses to start behind any preloaded library.
  changes["ASAN_OPTIONS"] = appended("ASAN_OPTIONS", "verify_asan_link_order=0");
  changes[live::kFolderVariable] = live;
  changes[live::kNcclPluginVariable] = installation::nccl_plugin();
  changes[live::kPreloadRecordsVariable] = flag(dumps);
  changes[live::kBreadcrumbsVariable] = flag(observation.for_hangs);
  changes[live::kAbortVariable] = abort_reason(observation);
  changes[live::kPreserveVariable] = flag(observation.after_dump == AfterDump::keeps_status);
  changes[live::kSmallRingVariable] = flag(has_little_room(live));
  changes[live::kGuardVariable] = text_of(observation.guard_alignment);
  changes[live::kPrintfVariable] = text_of(observation.printf_fifo_bytes);
  const auto hold = static_cast<std::uint64_t>(observation.longest_hold.count());
  changes[live::kHoldVariable] = text_of(hold != 0 ? std::optional(hold) : std::nullopt);
  const CaptureOptions capture = observation.capture.value_or(CaptureOptions());
  changes[live::kCaptureVariable] = flag(observation.capture.has_value());
  changes[live::kWantedKernelVariable] =
      capture.kernel.empty() ? std::nullopt : std::optional(capture.kernel);
  changes[live::kWantedLaunchVariable] =
      text_of(capture.kernel.empty() ? std::nullopt : std::optional(capture.launch));
  return changes;
}

Result<> check_recorder(Mode mode) {
  for (const fs::path& file :
       {installation::preload(), mode == Mode::trace ? installation::recorder() : installation::preload()}) {
    if (!is_there(file)) return Error{fmt::format("`{}` is missing; install gpudiag again", file.string())};
  }
  return {};
}

std::vector<LiveFile> live_files(const fs::path& folder) {
  std::vector<LiveFile> files;
  for (const fs::path& path : files_in(folder)) {
    LiveFile file{.path = path};
    std::istringstream name(path.filename());
    char dot = 0;
    if (name >> file.pid >> dot >> file.value >> dot >> file.kind && file.pid > 0)
      files.push_back(std::move(file));
  }
  return files;
}

Result<std::string> recording_in(const LiveFile& file) {
  if (file.kind == live::kRefused) {
    return Error{fmt::format("the recorder could not reserve its file in {}: {}",
                             file.path.parent_path().parent_path().string(),
                             std::generic_category().message(file.value))};
  }
  const Result<MappedFile> ring = MappedFile::open(file.path);
  return ring ? compact_recording(ring->bytes()) : ring.error();
}

}  // namespace gpudiag
