// NCCL, and what stands beside it.
#include "knowledge/log_rules/sources.h"

namespace gpudiag::log_rules {

// clang-format off
constexpr std::string_view kCheckBothEnds =
    "read the peer's log first, since a rank that dies leaves the same error; if it was alive, have the ports, cables and switches between the two checked (`ibstat`, `ib_write_bw`)";

std::vector<Message> nccl() {
  using enum Blame;
  using enum Role;
  using namespace code;
  return {
    {"NVLink SHARP", R"(Failed to bind NVLink SHARP \(NVLS\) Multicast memory)", cause, kSystemNotReady, environment, "NCCL could not set up NVLink SHARP", "have the fabric manager restarted and the GPUs reset; NCCL_NVLS_ENABLE=0 does without it"},
    {"collective operation timeout", R"((?:Rank (?P<rank>\d+)\] )?Watchdog caught collective operation timeout(?:.*?OpType=(?P<operation>\w+))?(?:.*?Timeout\(ms\)=(?P<timeout>\d+))?)", peer, kCollectiveTimeout, undetermined, "ranks waited in a collective until it timed out"},
    {"watchdog got stuck|Heartbeat monitor timed out|due to a collective timeout|Termination timeout |NCCL timeout|by watchdog at work|Timeout at NCCL work",
     R"(watchdog got stuck for|Heartbeat monitor timed out|NCCL timeout|Timeout at NCCL work|detected by watchdog at work|dump signal due to a collective timeout|Termination timeout (?:for `|of \d+ seconds exceeded))", peer, kCollectiveTimeout, undetermined, "ranks waited in a collective until it timed out"},
    {"operation to complete", R"(Timed out waiting \d+ms for (?:recv|send) operation to complete)", peer, kCollectiveTimeout, undetermined, "a rank waited for another in gloo until it timed out"},
    {"has been waiting for", R"(This thread has been waiting for .* may be (?P<name>stuck))", peer, kCollectiveTimeout, undetermined, "XLA's threads waited long for each other"},
    {"waiting for clients", R"(Timed out after \d+ seconds waiting for clients\. (?P<came>\d+)/(?P<all>\d+) clients joined)", peer, kCommunicationError, undetermined, "only {came} of {all} processes reached the job's store", "see that all were started, and with the same MASTER_ADDR, MASTER_PORT and world size"},
    {"ncclUniqueId from [", R"(setting up NCCL communicator and retr\w+ ncclUniqueId from \[(?P<root>\d+)\])", peer, kCommunicationError, undetermined, "ranks waited for rank {root} to set up NCCL, and it died or never came", "read the log of rank {root}; if it was only slow, as with a download, raise the `timeout` of `init_process_group`"},
    {"Last error:", R"(^Last error: ?(?P<last_error>.+))", detail},
    {"async event", R"(NET/IB ?: (?:(?P<device>\w+:\d+) )?Got (?:non-fatal )?async event ?: (?P<name>port) error)", warning, kCommunicationError, environment, "an InfiniBand port went down: {device}", "have that port's cable, transceiver and switch port looked at (`ibstat`, `mlxlink`), and keep the node out of jobs until then"},
    {"async event", R"(NET/IB ?: .*Got (?:non-fatal )?async event)", handled, kCommunicationError},
    {"async fatal event", R"(NET/IB ?: (?P<device>\w+:\d+) async fatal event[^:]*: (?P<what>.*))", cause, kCommunicationError, undetermined, "the InfiniBand port {device} had a fatal event: {what}", "look for `mlx5` in that node's kernel log, and check its ACS and IOMMU settings"},
    {"Got completion", R"(Got completion from peer (?P<peer>[^\s<]+)\S* with (?:error |status=(?:\w+\()?)(?P<status>4|10|11)\b)", peer, kCommunicationError, environment, "an InfiniBand transfer with the peer {peer} ended with status {status}: {status:ib}",
     "this is mostly GPUDirect being blocked: check PCIe ACS, the IOMMU and `nvidia-peermem` on both nodes; NCCL_NET_GDR_LEVEL=0 shows whether it is"},
    {"Got completion", R"(Got completion from peer (?P<peer>[^\s<]+)\S* with (?:error |status=(?:\w+\()?)(?P<status>\d+).* hca (?P<device>\w+))", peer, kCommunicationError, undetermined, "an InfiniBand transfer between {device} and {peer} ended with status {status}: {status:ib}", kCheckBothEnds},
    {"Got completion", R"(Got completion (?:from peer (?P<peer>[^\s<]+)\S* )?with (?:error |status=(?:\w+\()?)(?P<status>\d+))", peer, kCommunicationError, undetermined, "an InfiniBand transfer with the peer {peer} ended with status {status}: {status:ib}", kCheckBothEnds},
    {"essage truncated", R"([Mm]essage truncated ?: receiv\w+ (?P<got>\d+) bytes instead of (?P<expected>\d+))", cause, kCommunicationError, undetermined, "a rank got {got} bytes where it expected {expected}", "see that all ranks call the same collectives with the same sizes, and have the same NCCL and settings"},
    {"P2P is disabled between NVLINK", R"(P2P is disabled between NVLINK connected GPUs (?P<first>\d+) and (?P<second>\d+))", cause, kCommunicationError, undetermined, "GPUs {first} and {second} have an NVLink, and cannot use it", "run `gpudiag check` on the node, and see that its fabric manager runs"},
    {"is available but not working", R"(MNNVL .*is available but not working)", cause, kSystemNotReady, environment, "NVLink between nodes is there, but IMEX is not set up for this job", "have `nvidia-imex` and its channel checked; NCCL_MNNVL_ENABLE=0 does without it"},
    {"Call to ibv_", R"(Call to (?P<call>ibv_(?:reg|create|alloc)\w+) failed.*Cannot allocate memory)", cause, kCommunicationError, environment, "NCCL could not pin memory for InfiniBand", "raise the limit on locked memory: `ulimit -l unlimited`, or for a container `--ulimit memlock=-1`"},
    {"Call to ibv_modify_qp", R"(Call to (?P<call>ibv_modify_qp) failed)", cause, kCommunicationError, environment, "NCCL could not connect over InfiniBand or RoCE", "check that the ports are up and reach each other (`ibstat`, `ib_write_bw`), then NCCL_IB_HCA and, for RoCE, NCCL_IB_GID_INDEX"},
    {"Duplicate GPU detected", R"(Duplicate GPU detected ?: rank (?P<first>\d+) and rank (?P<second>\d+))", cause, kCommunicationError, application, "ranks {first} and {second} were given the same GPU", "give each rank its own GPU, as `torch.cuda.set_device(local_rank)` does"},
    {"shared memory segment|/dev/shm/nccl", R"((?:Error while (?:creating|attaching to) shared memory segment|failed to extend /dev/shm/nccl))", cause, kCommunicationError, environment, "NCCL has too little room in /dev/shm", "give the container more (`--shm-size`, or `--ipc=host`)"},
    {"Call to ibv_", R"(NCCL WARN Call to ibv_(?:open_device|get_device_list) failed)", handled, kCommunicationError},
    {"Call to ibv_|interface found|any NET plugin", R"(Call to (?P<call>ibv_\w+) failed|(?:Bootstrap|NET/Socket) : no (?:socket )?interface found|Failed to initialize any NET plugin)", cause, kCommunicationError, environment, "NCCL could not set up its network", "check NCCL_SOCKET_IFNAME, the InfiniBand devices, and `ulimit -l`"},
    {"onnect to ", R"(socket\w*Connect: [Cc]onnect to (?P<peer>[^\s<]+)\S* (?:failed ?:|returned) (?P<why>[A-Z][a-z ]+))", peer, kCommunicationError, undetermined, "NCCL could not connect to {peer}: {why}", "if the rank there is alive, that address is on a network that the others cannot reach: name the right interface in NCCL_SOCKET_IFNAME, and look at firewalls"},
    {"by remote peer|Call to recv from", R"((?:Connection closed by remote peer|Call to recv from) (?P<peer>[\w.-]+)<)", peer, kCommunicationError, undetermined, "NCCL lost its connection to a rank on {peer}", "read the logs of the ranks on {peer}, which likely failed first"},
    {"ncclRemoteError|remote process exited|by remote peer|NCCL WARN|communicator was aborted|NCCL operations have failed|dump signal",
     R"(ncclRemoteError|remote process exited or there was a network error|Connection closed by remote peer|NCCL WARN .*(?:Connection (?:reset|refused|timed out))|NCCL communicator was aborted|Some NCCL operations have failed|Observed flight recorder dump signal)",
     peer, kCommunicationError, undetermined, "NCCL lost its connection to another rank"},
    {"unhandled cuda error|ncclUnhandledCudaError", R"(unhandled cuda error|ncclUnhandledCudaError)", symptom, kCallFailed, undetermined, "a CUDA call failed inside NCCL", "run again with NCCL_DEBUG=WARN, which prints CUDA's own error; look for `Cuda failure` in every rank's log"},
    {"NCCL error|NCCL failure|ncclSystemError|ncclInternalError|ncclInvalid", R"(ncclSystemError|ncclInternalError|ncclInvalid(?:Usage|Argument):|NCCL (?:error|failure).*(?:unhandled system error|internal error|invalid usage))", symptom, kCommunicationError, undetermined, "a call to NCCL failed"},
    {"in libnccl", R"((?:segfault at|general protection|trap \w[\w ]*) .* in libnccl[\w.-]*\[)", cause, kCommunicationError, undetermined, "a process crashed inside NCCL (`libnccl`)", "see that all ranks load one NCCL, and a network plugin that was built for it; try the newest NCCL; run again with NCCL_DEBUG=INFO"},
    {"/libnccl", R"(^(?:#|\[ ?)?[0-2]\]? +(?:0x[0-9a-f]+ .*(?:from|in) )?\S*/libnccl[\w.-]*\.so)", detail, kCommunicationError, undetermined, "a process crashed inside NCCL (`libnccl`)"},
    {"NCCL WARN", R"(NCCL WARN (?P<warned>.+))", aftermath},
  };
}
// clang-format on

}  // namespace gpudiag::log_rules
