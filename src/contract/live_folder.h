// How gpudiag and the recorders in a job's processes talk: through variables one way, and the other way
// through files named PID.VALUE.KIND in one folder in shared memory.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <string_view>

namespace gpudiag::live {

inline constexpr const char* kFolderVariable = "GPUDIAG_RECORD_DIR";
inline constexpr const char* kPreloadRecordsVariable =
    "GPUDIAG_PRELOAD_RECORDS";                                              // Otherwise CUPTI's tap does.
inline constexpr const char* kBreadcrumbsVariable = "GPUDIAG_BREADCRUMBS";  // For the preloaded tap.
inline constexpr const char* kGuardVariable = "GPUDIAG_GUARD_ALIGNMENT";
inline constexpr const char* kPrintfVariable = "GPUDIAG_PRINTF_FIFO";
inline constexpr const char* kAbortVariable = "GPUDIAG_ABORT";  // An AbortReason. Unset, the driver aborts.
inline constexpr const char* kPreserveVariable = "GPUDIAG_PRESERVE_STATUS";
inline constexpr const char* kSmallRingVariable = "GPUDIAG_SMALL_RING";
inline constexpr const char* kNcclPluginVariable = "GPUDIAG_NCCL_PLUGIN";  // Its path.

inline constexpr const char* kHoldVariable = "GPUDIAG_HOLD_MS";     // Unset, the process lends no memory.
inline constexpr const char* kCaptureVariable = "GPUDIAG_CAPTURE";  // It lends its code and its launches too.
inline constexpr const char* kWantedKernelVariable = "GPUDIAG_CAPTURE_KERNEL";
inline constexpr const char* kWantedLaunchVariable = "GPUDIAG_CAPTURE_LAUNCH";  // Of that kernel, from 1.

// Why a process is aborted at a fault, and does not live to see its error.
enum class AbortReason : std::uint8_t {
  kNone,
  kDriver,
  kNccl,
  kNvshmem,
  kMpi,
  kNotArranged,
  kContextLived,
  kDriverCrashed
};

// The one branch of drivers on which a process was shown to outlive a dump safely, and its release of CUDA.
inline constexpr std::string_view kProvedBranch = "580.";
inline constexpr int kProvedCuda = 13000;

// `version` is the kernel module's, or empty where that is not known.
constexpr bool may_be_proved(std::string_view version) {
  return version.empty() || version.starts_with(kProvedBranch);
}

// Where the fault lies by which the tap ends a context, as the kernel log writes it.
inline constexpr std::uint64_t kOwnFaultAddress = 0xd1a6'd1a6'0000;
inline constexpr const char* kOwnFaultInLog = "@ 0xd1a6_d1a60000";

// A recording, locked for as long as its process has it mapped. VALUE counts those that the id has had.
inline constexpr const char* kRing = "ring";

// The first line that the driver printed of a failed assert.
inline constexpr const char* kAssert = "assert";

// Where the process has stood while it was idle. gpudiag writes this one, for `explain` on a running job.
inline constexpr const char* kStacks = "stacks";
// The other kinds are empty files, which need no space.
inline constexpr const char* kRefused = "refused";         // No ring could be made. VALUE is the errno.
inline constexpr const char* kWanted = "wanted";           // The program tried to load the driver.
inline constexpr const char* kAsked = "asked";             // It asked for the driver's version.
inline constexpr const char* kNotStarted = "not-started";  // cuInit failed. VALUE is the CUresult.
inline constexpr const char* kExited = "exited";           // VALUE is the exit status.
inline constexpr const char* kUnguarded = "unguarded";     // An allocation got no guard. VALUE is a CUresult.
inline constexpr const char* kFifoKept = "fifo-kept";      // The printf FIFO was not raised. Likewise.
inline constexpr const char* kFifoFull = "fifo-full";      // One flush of it was full. VALUE is its lines.
inline constexpr const char* kAborts = "aborts";           // A fault would abort it. VALUE is an AbortReason.
inline constexpr const char* kSurvived = "survived";  // It outlived a dump, now whole. VALUE is its error.
inline constexpr const char* kProfiled = "profiled";  // Something in it uses CUPTI, which turns dumps off.
inline constexpr const char* kOtherPlugin = "other-plugin";  // NCCL was left the site's own profiler plugin.
inline constexpr const char* kHeld = "held";          // It has called gpudiag, as contract/lending.h says.
inline constexpr const char* kUnpooled = "unpooled";  // `--guard` turned a pool off. VALUE is a format::Pool.

inline constexpr std::size_t kPrintfRecordBytes = 256;  // Measured on driver 580; CUDA does not document it.

using Path = std::array<char, PATH_MAX>;

// Neither of these allocates, since a signal handler may call `_exit`.
inline Path own_file(const char* folder, int value, const char* kind) {
  Path path{};
  static_cast<void>(std::snprintf(path.data(), path.size(), "%s/%d.%d.%s", folder, getpid(), value, kind));
  return path;
}

inline void leave_marker(const char* folder, int value, const char* kind) {
  const int file = open(own_file(folder, value, kind).data(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  if (file >= 0) close(file);
}

}  // namespace gpudiag::live
