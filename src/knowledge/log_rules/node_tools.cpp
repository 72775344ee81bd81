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
    {"GPU is lost|Unable to determine the device handle", R"((?i)GPU is lost|Unable to determine the device handle for GPU)", cause, kFallenOffBus, undetermined, "the driver can no longer reach a GPU"},
    {"GPU requires reset", R"(GPU requires reset)", symptom, kGpuError, undetermined, "a GPU needs a reset"},
    {"communicate with the NVIDIA driver|driver not loaded", R"(communicate with the NVIDIA driver|(?i:nvml.*driver not loaded))", cause, kNoDriver, environment, "the NVIDIA driver is not loaded", kStartDriver},
    {"Could not load dynamic library", R"(Could not load dynamic library 'libcuda\.so)", warning, kNoDriver, environment, "TensorFlow finds no NVIDIA driver, and goes on without a GPU"},
    {"cannot open shared object file|Found no NVIDIA driver|CUDA driver library cannot be found|NVIDIA Driver was not detected|Cannot load libcuda",
     R"(lib(?:cuda|nvidia-ml)\.so[.\d]*: cannot open shared object file|Found no NVIDIA driver|CUDA driver library cannot be found|NVIDIA Driver was not detected|Cannot load libcuda\.so)", cause, kNoDriver, environment, "the NVIDIA driver's library was not found"},
    {"could not select device driver|unresolvable CDI", R"(could not select device driver .*gpu|unresolvable CDI devices nvidia\.com/gpu)", cause, kNoDriver, environment, "the container engine cannot pass a GPU in", "install the NVIDIA Container Toolkit on the host, and restart the engine"},
    {"unsatisfied condition: cuda", R"(unsatisfied condition: cuda>=(?P<version>[\d.]*\d))", cause, kDriverTooOld, environment, "the container needs a driver for CUDA {version}, and the host's is older"},
    {"Failed to initialize NVML", R"(Failed to initialize NVML: Unknown Error)", cause, kDeviceUnavailable, environment, "the GPUs cannot be opened, as when a running container has lost its access to them", "restart the container; `systemctl daemon-reload` on the host can cause this"},
    {"No devices were found", R"(^No devices were found)", cause, kNoDevice, environment, "the NVIDIA driver sees no GPU"},
    {"fabric", R"((?i)fabric.?manager.*(?:match with driver version|failed to start|is not running)|Failed to start .*fabric.?manager)", cause, kSystemNotReady, environment, "the fabric manager, which GPUs behind an NVSwitch need, is not running"},
  };
}
// clang-format on

}  // namespace gpudiag::log_rules
