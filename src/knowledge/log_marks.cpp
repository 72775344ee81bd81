#include "knowledge/log_marks.h"

#include <vector>

namespace gpudiag {
namespace {

// clang-format off
#define PCI_ADDRESS R"((?P<address>[0-9a-fA-F]{4,8}:[0-9a-fA-F]{2}:[0-9a-fA-F]{2}))"
#define ADVISED R"((?P<name>NCCL_(?:DEBUG|NVLS_ENABLE|P2P_DISABLE|CUMEM_HOST_ENABLE|IB_TIMEOUT)|XLA_PYTHON_CLIENT_\w+|TF_FORCE_GPU_ALLOW_GROWTH))"
constexpr std::string_view kForHostMemory = "the job was killed for using too much host memory";

std::vector<MarkRule> of_the_node() {
  using enum MarkKind;
  return {
    {"-- Boot |-- Reboot --|Linux version ", R"(^(?:-- (?:Boot [0-9a-f]+|Reboot) --|Linux version \d.* #\d))", boot},
    {"NVRM: loading NVIDIA", R"(NVRM: loading NVIDIA .*Kernel Module(?: for \w+)? +(?P<version>\d[\d.]*\d))", boot, "{version}"},
    {"Initialized nvidia-drm|GPU at PCI|: [10de:", R"((?:Initialized nvidia-drm .* for |GPU at PCI:))" PCI_ADDRESS, gpu_present, "{address}"},
    {": [10de:", PCI_ADDRESS R"(\.0: \[10de:\w+\] type 00 class 0x030)", gpu_present, "{address}"},
    {"GPU 00000000:|.0 Off |.0  On ", R"((?:^GPU |\| +))" PCI_ADDRESS R"(\.0(?:$| +O(?:n|ff) \|))", gpu_answers, "{address}"},
    {"Driver Version: |Attached GPUs  ", R"(NVIDIA-SMI [\d.]+ +Driver Version: |^Attached GPUs +: [1-9])", driver_answers},
    {"to 0x0 (None)", R"(Xid \((?:PCI:)?)" PCI_ADDRESS R"([^)]*\): 154\b.*(?:Reset|Reboot).* to 0x0 \(None\))", gpu_recovered, "{address}"},
    {"Start of NVIDIA bug report", "", bug_report},
  };
}

std::vector<MarkRule> of_a_run() {
  using enum MarkKind;
  return {
    {"$ python|# python|+ python|$ torchrun|# torchrun|+ torchrun|$ srun|+ srun|$ mpirun|+ mpirun|$ ./|+ ./|$ vllm |$ bash ",
     R"(^(?:(?:\([\w.-]+\) )?\[?[\w.-]+@[^$#]*[$#]|\$|\++) (?:python[\d.]*|torchrun|srun|mpirun|vllm|bash|\./\S+)(?: |$))", run},
    {"nohup: ignoring input|restart worker group|Setting OMP_NUM_THREADS|vLLM API server version|:-) GROMACS - |Starting run|Starting attempt|Starting job|Job started|== run |-- run |== attempt |-- attempt ",
     R"(^nohup: ignoring input|will restart worker group|Setting OMP_NUM_THREADS environment variable for each process|vLLM API server version|:-\) GROMACS - |(?i:^\W*(?:starting (?:run|attempt|job)|job started)\b|^[=-]{2,} (?:run|attempt) #?\d))", run},
    {"========= COMPUTE-SANITIZER", R"(========= COMPUTE-SANITIZER$)", check_began},
    {" SUMMARY: ", R"(========= (?:ERROR|RACECHECK) SUMMARY: )", check_ended},
    {"Thread is unstuck", "Thread is unstuck", taken_back, "collective-timeout"},
    {"flag has been ignored", "--useCudaGraph flag has been ignored", taken_back, "call-failed"},
    {"opal_warn_on_missing_libcuda", "opal_warn_on_missing_libcuda 0 to suppress", taken_back, "no-driver"},

    {"", R"((?i)\b(?:alloc\w*|memory|oom)\b.*\b(?:retrying|trying again)|\b(?:retrying|trying again) with (?:a )?(?:smaller|lower|half|batch)|\b(?:reducing|halving) (?:the )?batch)", retried, "out-of-memory"},

    // A step's line has a measure too, which tells it from a step of a script.
    {"", R"((?i)\b(?:global[_ ])?(?:step|iter|iteration|epoch|batch|timestep|trial|cycle|frame|nstep)\W{1,12}(?P<number>\d+)\b.*\d\.\d)", step, "{number}"},
    {"", R"(\b(?P<number>\d+)/\d+ (?:\[\d\d:[\d:]+<|\[=+|\xe2\x94\x81))", step, "{number}"},
    {"", R"(^\{'loss': \d|generation throughput: [1-9])", step},
    {"", R"((?i)^\W*(?:(?:training|simulation|run|evaluation|inference) (?:is |has )?(?:completed?|finished|done)|finished (?:training|mdrun)|converged\b|total wall time:|prompt executed in|(?:all )?done\W*$)|'train_runtime'|(?:completed|finished) successfully|successfully completed|^State *: COMPLETED|^Exit[_ ]status *[:=] *0$)", finished},
    {"", R"((?i)server is listening on|\bmodel loaded$|application startup complete|uvicorn running on|runner started in|fired up and ready|"POST /\S* HTTP/[\d.]+" 200|\| 200 \|.*\| POST )", ready},
    {"", R"(NCCL INFO .* Init COMPLETE)", connected},
    {"", R"((?i)^\W*(?:(?:process|program|command|python|container|job|training) (?:finished|exited|completed|ended) with |exited with )?(?:exit|return)[ _-]?(?:code|status)\W{1,3}0\W*$|\bexited (?:normally|with (?:code|status) 0\b)|^=+ \d+ passed(?:, \d+ (?:skipped|warnings?|deselected))* in )", good_exit},
    {"", R"((?i)(?:exit|return)[ _-]?(?:code|status)\W{1,3}[1-9]|exit(?:ed|ing) (?:with (?:code|status) [1-9]|on signal)|non-zero (?:exit|status)|\(core dumped\)|^(?:Aborted|Segmentation fault|Killed)$|terminate called|ChildFailedError|MPI_ABORT|^srun: error|^State *: FAILED|\*\*\* .* Error \d|^=+ \d+ failed)", bad_exit},

    {"DUE TO TIME LIMIT|job killed: walltime|TERM_RUNLIMIT|DeadlineExceeded", R"(CANCELLED AT .* DUE TO TIME LIMIT|job killed: walltime|^TERM_RUNLIMIT|Reason: +DeadlineExceeded)", killed, "the scheduler ended the job at its time limit"},
    {"oom-kill event|oom_kill event|exceeded memory|job killed: mem|job killed: vmem|TERM_MEMLIMIT|OOMKilled|: Out Of Memory|node running low on memory",
     R"(Detected \d+ oom[-_]kill event|[Ee]xceeded (?:job |step )?memory (?:allocation|limit)|job killed: v?mem |^TERM_MEMLIMIT|[Rr]eason\W+OOMKilled|OOMKilled\W+true|task \d+: Out Of Memory|killed due to the node running low on memory)", killed, kForHostMemory},
    {"Killed process", R"([Oo]ut of memory: Killed process \d+ \((?P<program>[^)]*)\))", killed, "the kernel killed `{program}` for using too much host memory"},
    {"exitcode: -9)|SIGKILL: 9>|return code = -9|Killed", R"(^Killed$|: line \d+: +\d+ Killed |failed \(exitcode: -9\)|died with <Signals\.SIGKILL: 9>|exits with return code = -9)", killed, "a process was killed by SIGKILL, as when the host's memory runs out, which `dmesg` would show"},
    {"DUE TO PREEMPTION|DUE TO JOB REQUEUE|TERM_PREEMPT", R"(CANCELLED AT .* DUE TO (?:PREEMPTION|JOB REQUEUE)|^TERM_PREEMPT)", killed, "the scheduler took the job's nodes away"},
    {"DUE TO NODE FAILURE", R"(CANCELLED AT .* DUE TO NODE FAILURE)", killed, "the scheduler ended the job, since one of its nodes failed"},
    {"CANCELLED AT", R"(\*\*\* JOB \d+ .*CANCELLED AT \S+ \*\*\*)", killed, "the job was cancelled"},
  };
}

std::vector<MarkRule> of_the_program() {
  using enum MarkKind;
  return {
    {"NCCL_DEBUG|NCCL_NVLS_ENABLE|NCCL_P2P_DISABLE|NCCL_CUMEM_HOST_ENABLE|NCCL_IB_TIMEOUT|XLA_PYTHON_CLIENT_|TF_FORCE_GPU_ALLOW_GROWTH",
     R"((?:^(?:[$+]+ )?(?:export |declare -x |env |ENV )?(?:\w+=\S* )*|NCCL INFO ))" ADVISED R"((?:=|: | set by environment to )["']?(?P<value>\w+))", setting, "{name}={value}"},
    {"ALLOC_CONF", R"(^(?:[$+]+ )?(?:export |declare -x |env |ENV )?(?:\w+=\S* )*PYTORCH_(?:CUDA_)?ALLOC_CONF(?:=|: )\S*expandable_segments:True)", setting, "expandable_segments:True"},
    {"expandable_segments not supported|expandable_segments: memory mapping failed", "", setting, "expandable_segments:True"},
    {"NCCL INFO", "", setting, "NCCL_DEBUG=INFO"},
    {"NCCL INFO|NCCL WARN", "", setting, "NCCL_DEBUG=WARN"},

    {"-packages/vllm/|/vllm/v1/|/vllm/engine/|(EngineCore|(VllmWorker|vLLM API server|V1 LLM engine", "", application, "vLLM"},
    {"/sglang/srt/", "", application, "SGLang"},
    {"pmemd|GpuBuffer::|launching kernel k", "", application, "AMBER"},
    {"gmx mdrun|gmx_mpi mdrun|src/gromacs/", "", application, "GROMACS"},
    {"Info: NAMD |LAMMPS (|/lammps/|OpenMMException", "", application, "a simulation package"},
    {"ggml_cuda_|ggml-cuda|ggml_backend_cuda", "", application, "llama.cpp"},
    {"/ComfyUI/|\\ComfyUI\\|stable-diffusion-webui", "", application, "an image generator"},

    {"srun: |srun -|slurmstepd|mpirun|mpiexec|MPI_Abort|MPI rank|MPICH|NCCL INFO|NCCL WARN|ProcessGroupNCCL|torchrun", "", ranks},
  };
}
#undef PCI_ADDRESS
#undef ADVISED
// clang-format on

}  // namespace

std::span<const MarkRule> mark_rules() {
  static const std::vector<MarkRule> all = [] {
    std::vector<MarkRule> rules;
    for (const auto part : {of_the_node, of_a_run, of_the_program})
      std::ranges::move(part(), std::back_inserter(rules));
    return rules;
  }();
  return all;
}

}  // namespace gpudiag
