// The messages that programs print when GPU work fails, and what each one means.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "base/pattern.h"
#include "gpudiag/finding.h"
#include "knowledge/codes.h"

namespace gpudiag {

// What a line of a log is to a diagnosis.
enum class Role {
  cause,         // It says what failed.
  symptom,       // Something failed, which another line may explain.
  peer,          // It says only that another process is absent or gone.
  warning,       // The program goes on.
  handled,       // The program says that it dealt with this.
  host_failure,  // No GPU failure, but it may be why other ranks waited.
  aftermath,     // A launcher, `make` or the driver tidies up. Never a finding.
  // These leave no event of their own.
  harmless,  // It only looks like an error.
  detail,    // It adds its captures, and its meaning as a note, to the error just above it.
  frame,     // Of a Python traceback, for the error below it.
  command,   // That runs a compiler.
  place,     // It ties a rank to its host, or a PCI address to its GPU.
};

// The named captures of `pattern` are the facts of the line, by the names in model/log_facts.h. `{name}` in
// the texts stands for any capture, as decoding.h says. With `error` or `xid`, that number's code, blame and
// texts serve where the entry has none.
struct Message {
  std::string_view triggers;  // With `|` between. Every line that matches holds one, in any case.
  Pattern pattern;            // Searched for in the line without its prefixes.
  Role role;
  code::Code code{};
  Blame blame = Blame::undetermined;
  std::string_view meaning;
  std::string_view help;  // Empty takes that of the code's page.
};

// The first that matches counts. CUDA's own errors, by name and by text, come from cuda_errors.h, and win
// over any entry that is not a cause, a warning or harmless.
std::span<const Message> messages();

// For a line with one of `kFailureWords` and one of `kGpuWords` that nothing else knows.
std::span<const Message> last_resorts();
inline constexpr std::string_view kFailureWords = "error|fail|fatal|exception| fault|_STATUS_|returned";
inline constexpr std::string_view kGpuWords =
    "cuda|gpu|nccl|cublas|cudnn|cufft|curand|cusparse|cusolver|cutensor|cutlass|nvml|nvrtc|nvshmem|nvlink|"
    "nvrm|optix|accelerator|_acc_|openacc|kernel|cuInit|cuMem|cuCtx|cuStream|cuModule|cuEvent|cuDevice|"
    "cuGraph|"
    "cuLink|nvidia|tensorrt|nvcc|ptxas|vram";

// PyTorch prints this under an error of NCCL's, and NCCL's own words on the next line.
inline constexpr std::string_view kLastError = "Last error:";

// What keeps a line that has an error's words from reporting one.
namespace wording {
extern const Pattern kSourceCode;        // The whole line.
extern const Pattern kLikeCode;          // Enough to doubt a mere name.
extern const Pattern kCommit;            // A line of a list of commits.
extern const Pattern kIndentedGutter;    // "   12 | ", as in a compiler's listing or gpudiag's own.
extern const Pattern kLeadOfAQuotation;  // Of a comment, a commit or a listing; but programs print these too.
extern const Pattern kStartOfAReport;    // What follows that lead, if a program printed it.
// These four are for what stands before the error's words.
extern const Pattern kOpenQuotation;       // Of a prompt or a search pattern.
extern const Pattern kAdvice;              // "If you see"
extern const Pattern kNegation;            // "without any"
extern const Pattern kJustAfterCudaError;  // "CUDA error: "
extern const Pattern kNoError;             // "CUDA error: no error", "GPU error: 1e-7".
extern const Pattern kHandled;             // "retrying"
extern const Pattern kRetry;               // Of those, the ones that may yet fail.
extern const Pattern kGivingUp;            // "after retrying"
extern const Pattern kWarningLevel;        // "UserWarning:"
extern const Pattern kOfTheGpu;            // Makes "out of memory" the GPU's.
extern const Pattern kOfTheHost;           // And takes that back.
extern const Pattern kOfCuda;              // Makes "invalid argument" CUDA's.
extern const Pattern kOfTheDriver;         // Makes a number the driver's, not the runtime's.
extern const Pattern kErrorName;           // Captures one of CUDA's.
extern const Pattern kSourceFile;          // Captures it from a compiler's command.
extern const Pattern kCompiling;           // A command that runs a compiler and nothing else. Captures that.
extern const Pattern kFailing;             // Makes an error's name a report of it.
extern const Pattern kException;           // The program cannot have missed this error.
extern const Pattern kCall;                // Captures the CUDA call in a line.
extern const Pattern kHostPlace;           // Captures the file and the line of that call.
extern const Pattern kSetback;             // Keeps a line from showing progress.
extern const Pattern kOfNvidiaSmi;         // It finds no working driver, or no GPU.
extern const Pattern kInPlaceOfACapture;   // That, or it fails in any other way.
extern const Pattern kLabelOfAHost;        // pdsh's, before such a complaint.
extern const Pattern kEchoOnTheHost;       // An exception that another process's death may raise.
extern const Pattern kWordsOfNccl;  // Tells the line under `kLastError` from whatever follows an empty one.
extern const std::array<Pattern, 9> kMemoryFigures;  // Each captures a size in an out-of-memory message.
}  // namespace wording

}  // namespace gpudiag
