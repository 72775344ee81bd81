#include "knowledge/pages.h"

namespace gpudiag {
namespace {

using enum Blame;
using namespace code;

// clang-format off
constexpr std::string_view kResetGpu = "run `nvidia-bug-report.sh` before any reboot, then drain the node and have the GPU reset; go to the vendor if it returns";

constexpr auto kPages = std::to_array<CodePage>({
    {kIllegalAddress, application, "an index past the end of an array|a pointer that is null, freed, or the host's|a 32-bit offset that overflows|rarely, a failing GPU: then different programs fail on that one GPU",
     "check the kernel's indices and pointer arguments against the sizes of their allocations", "bad-index"},
    {kMisalignedAddress, application, "a pointer cast to a wider type, such as `float4`, at an odd offset|arrays of different types carved from one buffer",
     "check each pointer cast: an access of N bytes needs an address that is a multiple of N", "misaligned-vector"},
    {kIllegalInstruction, undetermined, "inline PTX or a barrier that this GPU does not support|a call through a bad function pointer|a bug in a code generator|rarely, a failing GPU",
     "try another version of the compiler, and another GPU, to tell these apart"},
    {kStackOverflow, application, "deep recursion|large local arrays in a function whose stack the compiler cannot size", "bound the recursion, or raise `cudaLimitStackSize`", "stack-overflow"},
    {kDeviceAssert, application, "an index or a label out of range, such as a token past the embedding's size|a NaN or a negative value where a probability is expected",
     "find why the kernel's input breaks the condition; the same input on the CPU often gives a plainer error", "device-assert"},
    {kDeviceTrap, application, "`__trap()`, or a library's own check in a kernel", "read what the kernel printed before it"},
    {kLaunchFailure, undetermined, "a bad access in a kernel, often to shared memory|a trap or an abort in a kernel|a fault of the GPU itself, which leaves an Xid other than 13, 31 or 43",
     "give the kernel log too (`dmesg > k.log; gpudiag explain JOB.log k.log`), which tells the program from the GPU", "shared-overrun"},
    {kLaunchTimeout, application, "a long kernel on a GPU that also drives a display|a loop that cannot end", "split the work into shorter launches, or use a GPU that drives no display"},
    {kKernelUnfinished, undetermined, "a loop or a wait that cannot end|a kernel that is only slow", "`gpudiag exec --hang-after TIME -- PROGRAM` shows where its warps are", "", true},
    {kPrintfOverflow, application, "more lines between two waits than the printf FIFO holds", "raise `cudaLimitPrintfFifoSize`, or use `gpudiag exec --printf-fifo 64M`", "printf-overflow"},
    {kWrongResult, undetermined, "an array section indexed as the whole array|a race, or memory that was never written|in a health check, a failing GPU", "compare with a run on the host, and on another GPU", "offset-copy"},
    {kInvalidConfiguration, application, "a block of more than 1,024 threads|a grid of more than 65,535 blocks in y or z, often from a large batch|an empty grid, from an empty input",
     "correct the launch's grid and block; `gpudiag exec -- PROGRAM` shows them"},
    {kOutOfResources, application, "a block whose threads need more registers than an SM has|more shared memory than this GPU has", "launch fewer threads in a block, or use smaller tiles"},
    {kCollectiveTimeout, undetermined, "one rank was still busy, as with loading data or saving a checkpoint|ranks that call different collectives|a rank that died without a word|a network fault",
     "read the log of the rank that did not time out, and its node's kernel log; under `gpudiag exec`, or from Flight Recorder's dumps, gpudiag names that rank"},
    {kCollectiveMismatch, application, "a branch that only some ranks take, as for logging, saving or a batch that is skipped|tensors whose shapes depend on each rank's data|ranks with different numbers of batches",
     "have every rank of a group call the same collectives, in the same order and with the same sizes"},
    {kJobStalled, undetermined, "a rank that waits for storage, a lock or its data loader|ranks that wait for each other in MPI or gloo|a network that NCCL cannot start on|work on the host that is only slow",
     "look at the line that the odd rank is on; `gpudiag exec --stall-after TIME -- PROGRAM` shows it"},
    {kProgramFailed, undetermined, "an exception or a crash on the host|the host's out-of-memory killer", "see that rank's own output"},
    {kOutOfMemory, application, "a problem or a batch that is too large for the GPU|another process on the same GPU|memory that is never freed, or is fragmented",
     "make the problem or the batch smaller, and see what else holds memory with `nvidia-smi`", "unchecked-allocation"},
    {kNoKernelImage, environment, "a program or a wheel that was built for other GPUs", "rebuild it for this GPU's compute capability (`nvidia-smi --query-gpu=compute_cap --format=csv`)"},
    {kUnsupportedPtx, environment, "a toolkit newer than the driver, and no native code for this GPU", "update the NVIDIA driver, or rebuild with native code for this GPU"},
    {kLibraryMissing, environment, "a program built for another major release of CUDA or cuDNN than is installed|a library that is installed, but not on the loader's path, as pip's `nvidia-*` packages are for other programs",
     "install that very version of the library, or put its folder on LD_LIBRARY_PATH (`find / -name 'NAME*'`); or use a build of the program for the CUDA that you have"},
    {kLibraryMismatch, environment, "an older copy on LD_LIBRARY_PATH, or from a loaded module, that hides the one which the program brings|an extension that was built for another PyTorch",
     "try it with LD_LIBRARY_PATH unset; `LD_DEBUG=libs` shows which copy is loaded"},
    {kToolkitMismatch, environment, "an `nvcc` of another release than the framework was built with|a host compiler that is too new for the toolkit|a toolkit that is older than the GPU|no toolkit at all: a driver and pip's wheels do not bring `nvcc`",
     "install the CUDA toolkit that fits, and point CUDA_HOME and PATH to it"},
    {kNoDriver, environment, "a node without a GPU, such as a login node|a container that was not given the GPU|a kernel update without its NVIDIA module",
     "install or load the NVIDIA driver; in a container, pass the GPU in (`--gpus all`, `--nv`)"},
    {kDriverTooOld, environment, "a program built with a newer CUDA than the driver supports|no driver at all, for which the runtime has the same words", "update the NVIDIA driver, or use a build for an older CUDA"},
    {kDriverMismatch, environment, "the driver's packages were upgraded while the old kernel module stayed loaded|a container that brings a libcuda.so of its own",
     "reboot, or reload the NVIDIA kernel modules; keep the driver out of unattended upgrades"},
    {kDriverFailure, undetermined, "the `nvidia_uvm` module is absent, or broken by a suspend|a GPU that failed earlier", "run `gpudiag check`, and look for an Xid in the kernel log"},
    {kSystemNotReady, environment, "the fabric manager is stopped, or of another version than the driver", "on a machine with NVSwitch, start `nvidia-fabricmanager`, of the same version as the driver"},
    {kNoDevice, environment, "CUDA_VISIBLE_DEVICES is empty or wrong|a job or a container that did not ask for a GPU|a GPU that the driver has lost",
     "check `nvidia-smi -L`; in a container or a batch job, ask for a GPU (`--gpus all`, `--gres=gpu:1`)"},
    {kDeviceUnavailable, environment, "exclusive compute mode, and another process on the GPU|a process left over from an earlier job|a GPU that needs a reset", "see what uses it with `nvidia-smi`, and run `gpudiag check` on the node"},
    {kEccUncorrectable, hardware, "a failing cell of GPU memory", kResetGpu},
    {kNvlinkError, hardware, "a bad link, cable or switch|a failure of the GPU at the far end", kResetGpu},
    {kRowRemapFailure, hardware, "a bank of memory has used up its spare rows", "run `nvidia-bug-report.sh`, drain the node, and ask the vendor for a replacement"},
    {kFallenOffBus, hardware, "too little power, or too much heat|a badly seated card or riser|a failing GPU", "run `nvidia-bug-report.sh` before any reboot, then have the host restarted; check power, cooling and seating if it returns"},
    {kGspError, undetermined, "a bug in the GPU's firmware or the driver|a failing GPU", "run `nvidia-bug-report.sh` before any reboot, then have the GPU reset; try a newer driver"},
    {kContextSwitchTimeout, undetermined, "a bug in the driver|a kernel that cannot be preempted|a failing GPU", "run `nvidia-bug-report.sh` before any reboot, then have the GPU reset; see whether it follows the program or the GPU"},
    {kGpuError, undetermined, "the Xid's own page tells: `gpudiag explain xid N`", kResetGpu},
    {kDataNotPresent, application, "no `enter data` or enclosing data region for the variable|a member of a derived type that was not copied with its parent|an array that was reallocated after it was mapped",
     "put the variable on the device before this region, with `enter data copyin` or a `map` clause"},
    {kDataPartiallyPresent, application, "a section was mapped, and a larger one is asked for|an array that was freed on the host without `exit data`, and whose address was used again",
     "map the whole array once, with the same bounds everywhere, and take it off the device before it is freed"},
    {kDataRace, application, "a missing `__syncthreads()`|a barrier in a branch that not all threads take", "put a barrier between the write and the read, where every thread of the block reaches it"},
    {kUninitialisedMemory, application, "a buffer that was allocated and only partly filled", "fill the buffer, or copy all of it, before the kernel reads it"},
    {kCallFailed, undetermined, "a bad argument|an earlier failure that was not checked", "`gpudiag exec -- PROGRAM` shows whether anything failed before it", "", true},
    {kCommunicationError, undetermined, "another rank died, and its own log says why|a network fault, or the wrong interface", "give `explain` the logs of all ranks; run again with NCCL_DEBUG=INFO"},
    {kCompilerCrash, toolchain, "a bug in the compiler, even where the source is wrong too|rarely, a stack limit that is too small for it (`ulimit -s`)",
     "send the command and the source to the compiler's vendor; meanwhile try another version, or less optimisation, or no `-g`, for that one file", "compiler-crash"},
    {kCompilerKilled, environment, "the host ran out of memory, often under `make -j`|a limit of the job or the container", "build with fewer jobs or more memory; `dmesg | grep -i oom` shows whether memory was the reason"},
    {kUnrecognisedError, undetermined, "a message that gpudiag has no rule for", "read the lines around it; `gpudiag exec -- PROGRAM` records what failed on the GPU"},
    {kGpuMissing, undetermined, "a GPU that failed as the machine started|a container or a job that was given fewer",
     "compare `nvidia-smi -L` with `lspci -d 10de:`, and run `nvidia-bug-report.sh` before any reboot"},
    {kResetRequired, undetermined, "an earlier Xid, which the kernel log names",
     kResetGpu},
    {kMemoryWear, hardware, "a weak cell of GPU memory",
     "have the GPU reset when it is idle; run `nvidia-bug-report.sh` first, and tell the vendor if it goes on"},
    {kThrottled, hardware, "a failed fan, a blocked airflow or a loose heat sink|a failed power supply, or a loose cable",
     "run `nvidia-bug-report.sh` before any reboot, then check the node's cooling and power"},
    {kPcieError, hardware, "a badly seated card or riser|a slot with fewer lanes than the card",
     "run `nvidia-bug-report.sh` before any reboot, then have the card and its riser reseated"},
    {kSlowGpu, undetermined, "clocks that are locked or held down|a degraded link, or host memory on the far socket|other work on the node",
     "check it again while the node is idle; if it stays slow, run `nvidia-bug-report.sh` and look at its clocks and its link"},
    {kGpuHeld, environment, "a job that was killed in the middle of a call to the driver or to a file system|a program that was stopped with Ctrl-Z",
     "end the process and its children; if its memory stays taken, have the GPU reset or the node restarted"},
    {kPortMissing, undetermined, "a cable, a transceiver or a switch port that has failed|a card that has left the bus, or whose driver did not load|a fabric with no subnet manager",
     "see which port is down with `ibstat`, and look for its card in the kernel log"},
    {kPortError, undetermined, "a cable or a transceiver that is loose, dirty or failing|a switch that was restarted",
     "have the cable and its two ends checked, as with `mlxlink`; then clear the counters with `perfquery -R`"},
    {kHostSetting, environment, "a container with its engine's default limits|a host that was not set up for GPUDirect RDMA",
     "change the setting that the finding names"},
    {kNodeDiffers, environment, "an update that missed the node|a replaced card",
     "bring it into line with the others, unless the difference is meant"},
    {kSuspectGpu, hardware, "a failing GPU",
     "run `nvidia-bug-report.sh` before any reboot, then drain the node and run `gpudiag check --level deep` on it"},
    {kNoReport, undetermined, "a node that is down, or on which the job never started|a shared folder that it has not mounted",
     "see whether the node is up, and run `gpudiag check` on it"},
    {kCaseFailed, undetermined, "a node or a driver that reports faults otherwise than known|a failing GPU", "run the case again with `--details --evidence DIR`"},
    {kIncomplete, undetermined, "an interruption|evidence that was lost or cut off", "see `evidence.missing` in the report"},
});
static_assert(kPages.size() == kAll.size());

const auto kDialects = std::to_array<Dialect>({
    {"CUDA Fortran", R"(Memcpy.* FAILED|^0: |ALLOCATE: )",
     "a kernel called without an interface (put it in a module), an ill-defined device array (not allocated, or of other bounds than the kernel assumes), or an index past an array's end",
     "missing-interface", "`gpudiag exec -- ./PROGRAM`, built with `-g -gpu=lineinfo`,"},
    {"OpenACC and OpenMP", R"(call to cu\w+ returned|Accelerator Fatal|libgomp|(?i:omptarget)|PluginInterface)",
     "a host pointer used on the device (a member of a derived type, or an array in no data clause), an index past an array's end, or private arrays that are too large",
     "coef-table", "`gpudiag exec -- ./PROGRAM`, built with `-g` (for NVHPC, `-gpu=lineinfo`),"},
    {"Triton", R"([Tt]riton)", "a load or a store whose mask does not cover the tail, or an offset that overflows 32 bits", "offset-overflow", "`gpudiag exec -- python SCRIPT`"},
    {"Python", R"(\.py\b|torch|cupy|numba|RuntimeError|Xla)",
     "a custom kernel or an extension that indexes past a tensor, a tensor of over 2^31 elements, or one that is on another GPU or was freed while a stream used it",
     "bad-index", "`gpudiag exec -- python SCRIPT`"},
    {"CUDA", "", "an index past the end of an array, or a pointer that is null, freed or the host's", "bad-index", "`gpudiag exec -- ./PROGRAM`, built with `-g -lineinfo`,"},
});
// clang-format on

}  // namespace

const CodePage* find_page(std::string_view code) {
  const auto* found = std::ranges::find_if(kPages, [&](const CodePage& page) { return page.code == code; });
  return found == kPages.end() ? nullptr : found;
}

Finding usual_finding(Code code, std::string message) {
  const CodePage& page = *find_page(code.name);
  return {.code = code, .blame = page.blame, .message = std::move(message), .help = {std::string(page.help)}};
}

std::span<const Dialect> dialects() { return kDialects; }

}  // namespace gpudiag
