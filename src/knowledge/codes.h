// The finding codes that this version gives. Scripts depend on them, so they are only ever added to.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

namespace gpudiag::code {

struct Code {
  std::string_view name;
  std::string_view summary;

  operator std::string() const { return std::string(name); }
  bool operator==(std::string_view other) const { return name == other; }
};

// clang-format off
inline constexpr Code kIllegalAddress{"illegal-address", "a kernel used an address that it may not"};
inline constexpr Code kMisalignedAddress{"misaligned-address", "an address is not a multiple of the access's size"};
inline constexpr Code kIllegalInstruction{"illegal-instruction", "a kernel ran an invalid instruction, or jumped astray"};
inline constexpr Code kStackOverflow{"stack-overflow", "a thread ran out of device stack"};
inline constexpr Code kDeviceAssert{"device-assert", "an assert failed in a kernel"};
inline constexpr Code kDeviceTrap{"device-trap", "a kernel gave up with a trap"};
inline constexpr Code kLaunchFailure{"launch-failure", "a kernel failed, and the driver does not say how"};
inline constexpr Code kLaunchTimeout{"launch-timeout", "a watchdog ended a kernel that ran too long"};
inline constexpr Code kKernelUnfinished{"kernel-unfinished", "a kernel was still running when the program was stopped or dumped"};
inline constexpr Code kPrintfOverflow{"printf-overflow", "device printf lines were lost to a full FIFO"};
inline constexpr Code kWrongResult{"wrong-result", "no error was raised, but the results are not those expected"};
inline constexpr Code kInvalidConfiguration{"invalid-configuration", "a launch was refused for its shape or its shared memory"};
inline constexpr Code kOutOfResources{"out-of-resources", "a launch was refused because its blocks need too many registers"};
inline constexpr Code kCollectiveTimeout{"collective-timeout", "ranks waited in a collective that did not complete"};
inline constexpr Code kCollectiveMismatch{"collective-mismatch", "ranks made calls that do not match in one collective"};
inline constexpr Code kJobStalled{"job-stalled", "no rank of a job launched or finished anything for a long time"};
inline constexpr Code kProgramFailed{"program-failed", "the first process of a job to fail had no GPU failure"};
inline constexpr Code kOutOfMemory{"out-of-memory", "the GPU had too little free memory"};
inline constexpr Code kNoKernelImage{"no-kernel-image", "the program has no code for this GPU"};
inline constexpr Code kUnsupportedPtx{"unsupported-ptx", "the driver is too old to compile the program's PTX"};
inline constexpr Code kLibraryMissing{"library-missing", "a library of CUDA's that the program needs was not found"};
inline constexpr Code kLibraryMismatch{"library-mismatch", "a library was loaded in another version than the program needs"};
inline constexpr Code kToolkitMismatch{"toolkit-mismatch", "the CUDA toolkit is absent, or does not fit the compiler, the framework or the GPU"};
inline constexpr Code kNoDriver{"no-driver", "the NVIDIA driver is absent"};
inline constexpr Code kDriverTooOld{"driver-too-old", "the driver is older than the program's CUDA needs"};
inline constexpr Code kDriverMismatch{"driver-mismatch", "the driver's library and its kernel module differ"};
inline constexpr Code kDriverFailure{"driver-failure", "the driver hung, crashed or failed as CUDA started"};
inline constexpr Code kSystemNotReady{"system-not-ready", "a service that the GPUs need is not running"};
inline constexpr Code kNoDevice{"no-device", "the driver sees no GPU, or not the one asked for"};
inline constexpr Code kDeviceUnavailable{"device-unavailable", "the GPU is busy, or closed to this process"};
inline constexpr Code kEccUncorrectable{"ecc-uncorrectable", "GPU memory returned an error that ECC could not correct"};
inline constexpr Code kNvlinkError{"nvlink-error", "an NVLink error could not be corrected"};
inline constexpr Code kRowRemapFailure{"row-remap-failure", "the GPU could not retire a bad row of its memory"};
inline constexpr Code kFallenOffBus{"fallen-off-bus", "the GPU can no longer be reached over PCIe"};
inline constexpr Code kGspError{"gsp-error", "the GPU's firmware failed or stopped answering"};
inline constexpr Code kContextSwitchTimeout{"context-switch-timeout", "the GPU could not switch between contexts in time"};
inline constexpr Code kGpuError{"gpu-error", "the driver reported another error of the GPU itself"};
inline constexpr Code kDataNotPresent{"data-not-present", "an offloaded region needs data that is not on the device"};
inline constexpr Code kDataPartiallyPresent{"data-partially-present", "only part of a variable is on the device"};
inline constexpr Code kDataRace{"data-race", "threads use shared memory or a barrier without agreeing"};
inline constexpr Code kUninitialisedMemory{"uninitialised-memory", "a kernel read memory that nothing had written"};
inline constexpr Code kCallFailed{"call-failed", "a call to CUDA or to one of its libraries failed, and no cause is shown"};
inline constexpr Code kCommunicationError{"communication-error", "ranks could not reach each other"};
inline constexpr Code kCompilerCrash{"compiler-crash", "a compiler died of a bug of its own"};
inline constexpr Code kCompilerKilled{"compiler-killed", "a compiler was ended from outside, or ran out of host memory"};
inline constexpr Code kUnrecognisedError{"unrecognised-error", "a log has what looks like a GPU error, and no rule knows it"};
inline constexpr Code kGpuMissing{"gpu-missing", "the node shows fewer GPUs than it should"};
inline constexpr Code kResetRequired{"reset-required", "the driver asks for a reset or a reboot"};
inline constexpr Code kMemoryWear{"memory-wear", "GPU memory needs much correction, or has a repair waiting"};
inline constexpr Code kThrottled{"throttled", "heat or power is holding the GPU back"};
inline constexpr Code kPcieError{"pcie-error", "the GPU's PCIe link is narrow, slow or noisy"};
inline constexpr Code kSlowGpu{"slow-gpu", "a GPU or its link is slower than it should be"};
inline constexpr Code kGpuHeld{"gpu-held", "a process that is dead or stuck holds a GPU's memory"};
inline constexpr Code kPortMissing{"port-missing", "fewer InfiniBand or RoCE ports are up than should be"};
inline constexpr Code kPortError{"port-error", "an InfiniBand or RoCE port is down, slow or noisy"};
inline constexpr Code kHostSetting{"host-setting", "a setting of the host or the container will slow or stop a job across nodes"};
inline constexpr Code kNodeDiffers{"node-differs", "a node's driver, firmware or GPUs differ from those of its like"};
inline constexpr Code kSuspectGpu{"suspect-gpu", "different programs, or one captured launch, fail on one GPU and not on the others"};
inline constexpr Code kNoReport{"no-report", "an expected node gave no report, or only an old one"};
inline constexpr Code kCaseFailed{"case-failed", "a case did not behave as it is known to"};
inline constexpr Code kIncomplete{"incomplete", "the run was interrupted, or evidence that it needs is missing"};
// clang-format on

inline constexpr std::array kAll = {kIllegalAddress,
                                    kMisalignedAddress,
                                    kIllegalInstruction,
                                    kStackOverflow,
                                    kDeviceAssert,
                                    kDeviceTrap,
                                    kLaunchFailure,
                                    kLaunchTimeout,
                                    kKernelUnfinished,
                                    kPrintfOverflow,
                                    kWrongResult,
                                    kInvalidConfiguration,
                                    kOutOfResources,
                                    kCollectiveTimeout,
                                    kCollectiveMismatch,
                                    kJobStalled,
                                    kProgramFailed,
                                    kOutOfMemory,
                                    kNoKernelImage,
                                    kUnsupportedPtx,
                                    kLibraryMissing,
                                    kLibraryMismatch,
                                    kToolkitMismatch,
                                    kNoDriver,
                                    kDriverTooOld,
                                    kDriverMismatch,
                                    kDriverFailure,
                                    kSystemNotReady,
                                    kNoDevice,
                                    kDeviceUnavailable,
                                    kEccUncorrectable,
                                    kNvlinkError,
                                    kRowRemapFailure,
                                    kFallenOffBus,
                                    kGspError,
                                    kContextSwitchTimeout,
                                    kGpuError,
                                    kDataNotPresent,
                                    kDataPartiallyPresent,
                                    kDataRace,
                                    kUninitialisedMemory,
                                    kCallFailed,
                                    kCommunicationError,
                                    kCompilerCrash,
                                    kCompilerKilled,
                                    kUnrecognisedError,
                                    kGpuMissing,
                                    kResetRequired,
                                    kMemoryWear,
                                    kThrottled,
                                    kPcieError,
                                    kSlowGpu,
                                    kGpuHeld,
                                    kPortMissing,
                                    kPortError,
                                    kHostSetting,
                                    kNodeDiffers,
                                    kSuspectGpu,
                                    kNoReport,
                                    kCaseFailed,
                                    kIncomplete};

inline bool is_among(std::string_view name, std::initializer_list<Code> codes) {
  return std::ranges::any_of(codes, [&](const Code& code) { return code == name; });
}

// A kernel failed. Its process learns of that late, and every call after it fails too.
inline bool is_kernel_fault(std::string_view name) {
  return is_among(name, {kIllegalAddress, kMisalignedAddress, kIllegalInstruction, kStackOverflow,
                         kDeviceAssert, kDeviceTrap, kLaunchFailure, kLaunchTimeout});
}

// The GPU itself is unwell, whatever ran on it.
inline bool is_gpu_fault(std::string_view name) {
  return is_among(name, {kEccUncorrectable, kNvlinkError, kRowRemapFailure, kFallenOffBus, kGspError,
                         kContextSwitchTimeout, kGpuError});
}

// CUDA cannot start.
inline bool is_start_failure(std::string_view name) {
  return is_among(name, {kNoDriver, kDriverTooOld, kDriverMismatch, kDriverFailure, kSystemNotReady,
                         kNoDevice, kDeviceUnavailable});
}

// What is installed does not fit together.
inline bool is_installation_failure(std::string_view name) {
  return is_among(name, {kLibraryMissing, kLibraryMismatch, kToolkitMismatch});
}

// As a rule, it is another rank that failed.
inline bool is_wait(std::string_view name) {
  return is_among(name, {kCollectiveTimeout, kCommunicationError});
}

inline bool is_compiler_failure(std::string_view name) {
  return is_among(name, {kCompilerCrash, kCompilerKilled});
}

}  // namespace gpudiag::code
