#include "rules/cuda_errors.h"

#include <fmt/format.h>

#include <algorithm>

#include "recording/format.h"

namespace gpudiag {
namespace {

using enum Blame;

constexpr std::string_view kCheckAccesses =
    "check the kernel's indices and pointer arguments against the sizes of their allocations";
constexpr std::string_view kCallSupport =
    "run `nvidia-bug-report.sh` before any reboot, and look for an Xid in the kernel log (`dmesg | grep "
    "Xid`)";
constexpr std::string_view kUpdateDriver = "update the NVIDIA driver, or build with an older CUDA toolkit";
constexpr std::string_view kCheckMps = "check the MPS server's log, or run without MPS";

constexpr auto kErrors = std::to_array<CudaError>({
    {2, "CUDA_ERROR_OUT_OF_MEMORY", code::kOutOfMemory, undetermined, "the GPU has too little free memory",
     "see what holds the memory with `nvidia-smi`"},
    {34, "CUDA_ERROR_STUB_LIBRARY", code::kNoDriver, environment,
     "the toolkit's stub of libcuda.so was loaded in place of the NVIDIA driver",
     "take the toolkit's `stubs` folder out of LD_LIBRARY_PATH, and check that the driver is installed"},
    {36, "CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER", code::kDriverTooOld, environment,
     "the NVIDIA driver lacks a call that is needed", kUpdateDriver},
    {46, "CUDA_ERROR_DEVICE_UNAVAILABLE", code::kDeviceUnavailable, environment,
     "the GPU is busy or unavailable",
     "see what uses it with `nvidia-smi`; wait for that to end, or choose another GPU"},
    {100, "CUDA_ERROR_NO_DEVICE", code::kNoDevice, environment, "the NVIDIA driver sees no GPU",
     "check `nvidia-smi -L`; in a container or a batch job, ask for a GPU (`--gpus all`, `--gres=gpu:1`)"},
    {101, "CUDA_ERROR_INVALID_DEVICE", code::kNoDevice, environment,
     "the driver does not accept the GPU that was named",
     "compare CUDA_VISIBLE_DEVICES with `nvidia-smi -L`, and name each GPU once"},
    {209, "CUDA_ERROR_NO_BINARY_FOR_GPU", code::kNoKernelImage, environment,
     "the program has no code for this GPU", "rebuild it for this GPU's compute capability"},
    {214, "CUDA_ERROR_ECC_UNCORRECTABLE", code::kEccUncorrectable, hardware, "met an uncorrectable ECC error",
     kCallSupport},
    {220, "CUDA_ERROR_NVLINK_UNCORRECTABLE", code::kNvlinkError, hardware,
     "met an uncorrectable NVLink error", kCallSupport},
    {222, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION", code::kUnsupportedPtx, environment,
     "the NVIDIA driver is too old to compile the program's PTX",
     "update the NVIDIA driver, or rebuild with native code for this GPU"},
    {226, "CUDA_ERROR_CONTAINED", code::kLaunchFailure, undetermined,
     "was stopped by a contained error, which is a bad access to a peer's memory or a hardware fault",
     kCallSupport},
    {700, "CUDA_ERROR_ILLEGAL_ADDRESS", code::kIllegalAddress, application, "accessed an illegal address",
     kCheckAccesses},
    {701, "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", code::kOutOfResources, application,
     "a block of this size needs more registers than an SM has",
     "launch fewer threads in a block, or bound the kernel's registers with `__launch_bounds__`"},
    {702, "CUDA_ERROR_LAUNCH_TIMEOUT", code::kLaunchTimeout, application,
     "ran longer than the watchdog allows",
     "split the work into shorter launches, or use a GPU that drives no display"},
    {710, "CUDA_ERROR_ASSERT", code::kDeviceAssert, application, "failed an assert",
     "the program's standard error gives the condition; find why the kernel's input breaks it"},
    {714, "CUDA_ERROR_HARDWARE_STACK_ERROR", code::kStackOverflow, application,
     "overflowed or corrupted its stack", "bound the recursion, or raise `cudaLimitStackSize`"},
    {715, "CUDA_ERROR_ILLEGAL_INSTRUCTION", code::kIllegalInstruction, application,
     "ran an illegal instruction", "check inline PTX and barriers against what this GPU supports"},
    {716, "CUDA_ERROR_MISALIGNED_ADDRESS", code::kMisalignedAddress, application,
     "accessed a misaligned address",
     "check each pointer cast: an access of N bytes needs an address that is a multiple of N"},
    {717, "CUDA_ERROR_INVALID_ADDRESS_SPACE", code::kIllegalAddress, application,
     "used an address in the wrong memory space", kCheckAccesses},
    {718, "CUDA_ERROR_INVALID_PC", code::kIllegalInstruction, application, "jumped to an invalid address",
     "check function pointers and virtual calls: a host function's address is not valid on the device"},
    {719, "CUDA_ERROR_LAUNCH_FAILED", code::kLaunchFailure, undetermined,
     "failed, and the driver does not say how",
     "run the program under `compute-sanitizer`, and look for an Xid in the kernel log (`dmesg | grep Xid`)"},
    {720, "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE", code::kInvalidConfiguration, application,
     "a cooperative launch has more blocks than can run at once",
     "size the grid with `cudaOccupancyMaxActiveBlocksPerMultiprocessor`"},
    {721, "CUDA_ERROR_TENSOR_MEMORY_LEAK", code::kLaunchFailure, application,
     "exited without freeing its tensor memory", "free all tensor memory before the kernel exits"},
    {802, "CUDA_ERROR_SYSTEM_NOT_READY", code::kSystemNotReady, environment,
     "the system is not ready for CUDA",
     "on a machine with NVSwitch, start `nvidia-fabricmanager`, of the same version as the driver"},
    {803, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", code::kDriverMismatch, environment,
     "the NVIDIA driver's library does not match its kernel module",
     "reboot if the driver was just updated; otherwise take the other libcuda.so out of LD_LIBRARY_PATH"},
    {804, "CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE", code::kDriverMismatch, environment,
     "a forward-compatibility library was loaded, which this GPU does not support",
     "take the `compat` folder out of the library path, or update the NVIDIA driver"},
    {805, "CUDA_ERROR_MPS_CONNECTION_FAILED", code::kDeviceUnavailable, environment,
     "the MPS server cannot be reached", kCheckMps},
    {807, "CUDA_ERROR_MPS_SERVER_NOT_READY", code::kDeviceUnavailable, environment,
     "the MPS server is not ready for clients", kCheckMps},
    {808, "CUDA_ERROR_MPS_MAX_CLIENTS_REACHED", code::kDeviceUnavailable, environment,
     "the MPS server has all the clients that it can take", kCheckMps},
    {810, "CUDA_ERROR_MPS_CLIENT_TERMINATED", code::kLaunchFailure, environment,
     "was ended by the MPS server", kCheckMps},
    {911, "CUDA_ERROR_EXTERNAL_DEVICE", code::kLaunchFailure, undetermined,
     "was stopped by an error in a device outside CUDA",
     "check the device that the program shares data with"},
    {912, "CUDA_ERROR_INVALID_CLUSTER_SIZE", code::kInvalidConfiguration, application,
     "the size of the launch's clusters is not valid",
     "make the grid a multiple of the cluster, and the cluster at most 8 blocks"},
});

}  // namespace

const CudaError* find_cuda_error(int number) {
  const auto* found = std::ranges::find(kErrors, number, &CudaError::number);
  return found == kErrors.end() ? nullptr : found;
}

std::string cuda_error_text(int number) {
  const CudaError* error = find_cuda_error(number);
  return error != nullptr ? fmt::format("error {} ({})", number, error->name)
                          : fmt::format("error {}", number);
}

std::string plain_call_name(std::string_view call) { return std::string(call.substr(0, call.find('_'))); }

Finding refusal_finding(const CudaError& error, std::string_view call) {
  return {.code = error.code,
          .blame = error.blame,
          .message = std::string(error.meaning),
          .notes = {fmt::format("`{}` returned {}", plain_call_name(call), cuda_error_text(error.number))},
          .help = {std::string(error.help)}};
}

Finding start_failure_finding(int number, std::string_view call) {
  const CudaError* error = find_cuda_error(number);
  if (error != nullptr && !format::is_sticky(number)) return refusal_finding(*error, call);
  const bool hardware = error != nullptr && error->blame == Blame::hardware;
  return {.code = hardware ? error->code : code::kDriverFailure,
          .blame = hardware ? Blame::hardware : Blame::undetermined,
          .message = fmt::format("CUDA does not start: `{}` returned {}", plain_call_name(call),
                                 cuda_error_text(number)),
          .help = {"check that `nvidia-smi` works, that /dev/nvidia-uvm can be opened, and the kernel log "
                   "for an Xid"}};
}

}  // namespace gpudiag
