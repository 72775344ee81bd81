// NCCL, and what stands beside it.
#include "knowledge/log_rules/sources.h"

namespace gpudiag::log_rules {

// clang-format off
std::vector<Message> nccl() {
  using enum Blame;
  using enum Role;
  using namespace code;
  return {
    {"NVLink SHARP", R"(Failed to bind NVLink SHARP \(NVLS\) Multicast memory)", cause, kSystemNotReady, environment, "NCCL could not set up NVLink SHARP", "have the fabric manager restarted and the GPUs reset; NCCL_NVLS_ENABLE=0 does without it"},
    {"collective operation timeout", R"((?:Rank (?P<rank>\d+)\] )?Watchdog caught collective operation timeout(?:.*?OpType=(?P<operation>\w+))?)", peer, kCollectiveTimeout, undetermined, "ranks waited in a collective until it timed out"},
    {"watchdog got stuck|Heartbeat monitor timed out|has been waiting for|Termination timeout for|NCCL timeout|by watchdog at work|Timeout at NCCL work",
     R"(watchdog got stuck for|Heartbeat monitor timed out|NCCL timeout|Timeout at NCCL work|detected by watchdog at work|This thread has been waiting for .* may be stuck|Termination timeout for `)", peer, kCollectiveTimeout, undetermined, "ranks waited in a collective until it timed out"},
    {"Duplicate GPU detected", R"(Duplicate GPU detected ?: rank (?P<first>\d+) and rank (?P<second>\d+))", cause, kCommunicationError, application, "ranks {first} and {second} were given the same GPU", "give each rank its own GPU, as `torch.cuda.set_device(local_rank)` does"},
    {"shared memory segment|/dev/shm/nccl", R"((?:Error while (?:creating|attaching to) shared memory segment|failed to extend /dev/shm/nccl))", cause, kCommunicationError, environment, "NCCL has too little room in /dev/shm", "give the container more (`--shm-size`, or `--ipc=host`)"},
    {"NCCL WARN", R"(NCCL WARN Call to ibv_(?:open_device|get_device_list) failed)", handled, kCommunicationError},
    {"NCCL WARN", R"(NCCL WARN (?:Call to (?P<call>ibv_\w+) failed|Bootstrap : no socket interface found))", cause, kCommunicationError, environment, "NCCL could not set up its network", "check NCCL_SOCKET_IFNAME, the InfiniBand devices, and `ulimit -l`"},
    {"ncclRemoteError|remote process exited|by remote peer|NCCL WARN|communicator was aborted|NCCL operations have failed|dump signal",
     R"(ncclRemoteError|remote process exited or there was a network error|Connection closed by remote peer|NCCL WARN .*(?:Got completion|Connection (?:reset|refused|timed out))|NCCL communicator was aborted|Some NCCL operations have failed|Observed flight recorder dump signal)",
     peer, kCommunicationError, undetermined, "NCCL lost its connection to another rank"},
    {"unhandled cuda error|ncclUnhandledCudaError", R"(unhandled cuda error|ncclUnhandledCudaError)", symptom, kCallFailed, undetermined, "a CUDA call failed inside NCCL", "run again with NCCL_DEBUG=WARN, which prints CUDA's own error"},
    {"NCCL error|NCCL failure|ncclSystemError|ncclInternalError|ncclInvalid", R"(ncclSystemError|ncclInternalError|ncclInvalid(?:Usage|Argument):|NCCL (?:error|failure).*(?:unhandled system error|internal error|invalid usage))", symptom, kCommunicationError, undetermined, "a call to NCCL failed"},
  };
}
// clang-format on

}  // namespace gpudiag::log_rules
