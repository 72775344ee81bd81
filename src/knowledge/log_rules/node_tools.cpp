// nvidia-smi, NVML and containers.
#include "knowledge/log_rules/sources.h"

namespace gpudiag::log_rules {

// clang-format off

std::vector<Message> node_tools() {
  using enum Blame;
  using enum Role;
  using namespace code;
  return {
    {"library version mismatch", R"((?i)driver/library version mismatch)", cause, kDriverMismatch, environment, "the driver's libraries do not match the kernel module that is loaded"},
    {"Unable to determine the device handle", R"(Unable to determine the device handle for GPU ?(?:\d+: )?(?P<gpu>[0-9a-fA-F]{4,8}:[0-9a-fA-F]{2}:[0-9a-fA-F]{2}))", cause, kFallenOffBus, undetermined, "the GPU can no longer be reached by the driver"},
    {"GPU is lost|Unable to determine the device handle", R"((?i)GPU is lost|Unable to determine the device handle for GPU)", cause, kFallenOffBus, undetermined, "the driver can no longer reach a GPU"},
    // Fields of `nvidia-smi -q` that are quoted without the rest of it.
    {"Remapping Failure Occurred|remapped_row_failure>", R"(Remapping Failure Occurred *: Yes|<remapped_row_failure>Yes)", cause, kRowRemapFailure, hardware, "a bad row of a GPU's memory could not be remapped"},
    {"Unrepairable Memory|unrepairable_memory>", R"(Unrepairable Memory *: Yes|<unrepairable_memory>Yes)", cause, kRowRemapFailure, hardware, "a GPU has memory that it cannot repair"},
    {"SRAM Threshold Exceeded|sram_threshold_exceeded>", R"(SRAM Threshold Exceeded *: Yes|<sram_threshold_exceeded>Yes)", cause, kEccUncorrectable, hardware, "a GPU's SRAM has had more uncorrectable errors than NVIDIA allows"},
    {"HW Slowdown|HW Thermal Slowdown|HW Power Brake Slowdown", R"(HW (?:Thermal |Power Brake )?Slowdown *: Active)", cause, kThrottled, hardware, "the hardware has cut a GPU's clocks, for heat or power"},
    {"GPU Recovery Action|Reset Required", R"(GPU Recovery Action *: (?:(?:GPU )?Reset|(?:Node )?Reboot|Drain and Reset)|Reset Required *: Yes)", cause, kResetRequired, undetermined, "the driver asks for a reset of a GPU, or a reboot"},
    {"RAM Uncorrectable", R"([DS]RAM Uncorrectable[\w -]*: [1-9])", warning, kEccUncorrectable, hardware, "a GPU has counted uncorrectable ECC errors, perhaps long ago", "give all of `nvidia-smi -q`, which shows whether they are new"},
    {"GPU requires reset", R"(GPU requires reset)", symptom, kGpuError, undetermined, "a GPU needs a reset"},
    {"communicate with the NVIDIA driver|communicate with NVIDIA driver|driver not loaded", R"(communicate with (?:the )?NVIDIA driver|(?i:nvml.*driver not loaded))", cause, kNoDriver, environment, "the NVIDIA driver is not loaded", kStartDriver},
    {"could not load NVML library|ERROR_LIBRARY_NOT_FOUND|Incompatible platform detected|Incompatible strategy detected", R"(could not load NVML library|NVML: ERROR_LIBRARY_NOT_FOUND|Incompatible (?:platform|strategy) detected)", cause, kNoDriver, environment, "the driver's libraries are not in this container, so the device plugin sees no GPU", "run its pod under NVIDIA's container runtime: make that the default (`nvidia-ctk runtime configure --set-as-default`), or set `runtimeClassName`"},
    {"nvidia-container-cli: ", R"(nvidia-container-cli: initialization error: load library failed)", cause, kNoDriver, environment, "the container runtime does not find the driver's libraries on the host", "see that `nvidia-smi` works on the host, and that the engine is not Docker Desktop's or a snap, which cannot see them"},
    {"nvidia-container-cli: ", R"(nvidia-container-cli: device error: .*unknown device)", cause, kNoDevice, environment, "the container asks for a GPU that the host does not have", "compare `--gpus` or NVIDIA_VISIBLE_DEVICES with `nvidia-smi -L` on the host"},
    {"could not insert 'nvidia", R"(could not insert 'nvidia\w*': (?:Key was rejected|Required key not available|Operation not permitted))", cause, kNoDriver, environment, "the kernel refuses NVIDIA's module, as Secure Boot does one that is not signed", "enrol the module's key (`mokutil --import`), install a signed module, or turn Secure Boot off"},
    {"could not insert 'nvidia|Module nvidia not found", R"(could not insert 'nvidia\w*'|Module nvidia not found)", cause, kNoDriver, environment, "NVIDIA's kernel module is absent for this kernel, or does not load", "see `dkms status` and the end of `dmesg`; after a kernel update, install its headers and build the module again"},
    {"kernel module failed to build|kernel module was not created|Bad return status for module build|Unable to load the kernel module", R"(nvidia[\w-]* kernel module (?:failed to build|was not created)|(?i:nvidia).*Bad return status for module build|Unable to load the kernel module 'nvidia)", cause, kNoDriver, environment, "NVIDIA's kernel module could not be built or loaded for this kernel", "use a driver that is new enough for this kernel, with the kernel's own headers and compiler; the distribution's packages match them for you"},
    {"infoROM is corrupted", R"(infoROM is corrupted at gpu (?P<gpu>[0-9a-fA-F:.]+))", warning, kGpuError, hardware, "the GPU has a damaged infoROM, where it keeps its record of errors", "it usually still computes; reset it, and tell the vendor if this stays"},
    {"Could not load dynamic library", R"(Could not load dynamic library 'libcuda\.so)", warning, kNoDriver, environment, "TensorFlow finds no NVIDIA driver, and goes on without a GPU"},
    {"cannot open shared object file|Found no NVIDIA driver|CUDA driver library cannot be found|NVIDIA Driver was not detected|Cannot load libcuda",
     R"(lib(?:cuda|nvidia-ml)\.so[.\d]*: cannot open shared object file|Found no NVIDIA driver|CUDA driver library cannot be found|NVIDIA Driver was not detected|Cannot load libcuda\.so)", cause, kNoDriver, environment, "the NVIDIA driver's library was not found"},
    {"could not select device driver|unresolvable CDI", R"(could not select device driver .*gpu|unresolvable CDI devices nvidia\.com/gpu)", cause, kNoDriver, environment, "the container engine cannot pass a GPU in", "install the NVIDIA Container Toolkit on the host, and restart the engine"},
    {"unsatisfied condition: cuda", R"(unsatisfied condition: cuda>=(?P<version>[\d.]*\d))", cause, kDriverTooOld, environment, "the container needs a driver for CUDA {version}, and the host's is older", "update the host to {version:driver}, or use an image for an older CUDA"},
    {"unsatisfied condition: ", R"(requirement error: unsatisfied condition: (?:brand|driver))", cause, kDriverTooOld, environment, "the container needs a newer driver than the host's; the condition that it names is only the last one tried", "update the host's driver, or use an image for an older CUDA"},
    {"required nvenc API version", R"(Driver does not support the required nvenc API version\. Required: (?P<needed>[\d.]*\d) Found: (?P<version>[\d.]*\d))", cause, kDriverTooOld, environment, "this build needs NVENC {needed}, and the driver has {version}", "update the driver, or use a build of FFmpeg with older NVENC headers"},
    {"devices nvidia.com/|device marked unhealthy", R"(cannot allocate unhealthy devices nvidia\.com/|'nvidia\.com/\S+' device marked unhealthy)", symptom, kDeviceUnavailable, environment, "the device plugin offers no healthy GPU of this kind on the node", "read the plugin's log for an Xid; if it had only just started, as after a reboot or a change of MIG, make the pod again"},
    {"Insufficient nvidia.com/", R"(Insufficient nvidia\.com/(?P<name>[\w.-]*\w))", cause, kNoDevice, environment, "no node has a free `nvidia.com/{name}` for this pod", "`kubectl describe node` shows whether they are all taken or none is offered; if none is, read the device plugin's log"},
    {"runtime name: nvidia|no runtime for \"nvidia|nvidia-container-runtime", R"(unknown or invalid runtime name: nvidia|no runtime for \\?"nvidia|nvidia-container-runtime\S*:? (?:executable file not found|no such file))", cause, kNoDriver, environment, "the container engine does not have NVIDIA's runtime", "install the NVIDIA Container Toolkit, run `nvidia-ctk runtime configure`, and restart the engine"},
    {"nvidia-container-cli: ", R"(nvidia-container-cli: (?P<name>\w+) error: (?P<what>[^\\"]*))", symptom, kDeviceUnavailable, environment, "NVIDIA's container runtime could not pass the GPU in ({name} error: {what})", "see that `nvidia-smi` works on the host, and upgrade the NVIDIA Container Toolkit"},
    {"Failed to initialize NVML", R"(Failed to initialize NVML: Unknown Error)", cause, kDeviceUnavailable, environment, "the GPUs cannot be opened, as when a running container has lost its access to them", "restart the container; `systemctl daemon-reload` on the host can cause this"},
    {"Failed to initialize NVML", R"(Failed to initialize NVML: GPU access blocked)", cause, kDeviceUnavailable, environment, "the operating system blocks access to the GPUs", "see that the container or the job was given the GPUs; under WSL, update it and Windows' driver"},
    {"couldn't find libnvidia-ml", R"(NVIDIA-SMI couldn't find libnvidia-ml)", cause, kNoDriver, environment, "the NVIDIA driver's library was not found"},
    // Scripts try it on any machine. It counts only in the place of a node's capture.
    {"nvidia-smi: |nvidia-smi': |: nvidia-smi|'nvidia-smi'", R"(nvidia-smi'?: (?:(?:command )?not found|No such file)|(?:not found|No such file or directory): b?'?nvidia-smi)", handled, kNoDriver, environment, "nvidia-smi is not installed, or not on the PATH"},
    {"No devices were found", R"(No devices were found)", cause, kNoDevice, environment, "the NVIDIA driver sees no GPU"},
    {"fabric manager|fabric-manager|fabricmanager", R"((?i)fabric.?manager.*(?:match with driver version|failed to start|is not running)|Failed to start .*fabric.?manager)", cause, kSystemNotReady, environment, "the fabric manager, which GPUs behind an NVSwitch need, is not running or is of another version than the driver"},
  };
}
// clang-format on

}  // namespace gpudiag::log_rules
