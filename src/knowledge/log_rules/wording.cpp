#include "knowledge/messages.h"

namespace gpudiag::wording {

// clang-format off
const Pattern kSourceCode =
    // A listing, perhaps with grep's file and line, or a notebook's arrow.
    R"(^(?:[^\s:]+:)?(?:-+> *)?(?:\d+[:-]|\d+ )?[-+>]?\s*(?://|/\*|#\s*(?:define|if|include|error)\b|(?:\} )?(?:else )?if ?\(|(?:el)?if .*:$|case (?:cudaError|CU\w+_|nccl)\w+:|return\b.*;|raise [\w.]+(?:\(|$)|except\b[\w.(), ]*:$|throw [\w:]+\(|with (?:pytest|self)\.|assert \S.*(?:==| in |, f?["']))"
    R"(|(?:std::)?(?:f?printf?|puts|cerr|cout)\s*(?:\(|<<)|(?:self\.)?(?:log\w*|warnings)\.\w+\(|self\.assert))"
    // A command that searches, a listing in a box, and gpudiag's own advice.
    R"(|^[$+]+ (?:sudo )?(?:e?grep|rg|echo|sed|awk|git|gpudiag)\b|^(?:│ +(?:❱ )?\d+ |(?:note|help|verdict|knock-on): |(?:expected|warning)\[)|Xid(?:\.[*+]| ?\\+[(sd])|^HEAD is now at )"
    // The name of a test that did not fail.
    R"(|^\[ *(?:RUN|OK|PASSED|SKIPPED) *\]|^[^\s:]*\.\w+::\S.* (?:PASSED|XFAIL|SKIPPED)\b|^(?:\[gw\d+\] \[ *\d+%\] )?(?:PASSED|XFAIL|SKIPPED) (?:\S+::|\[\d+\] )|\.\.\. ?ok$|\.\.\. +Passed\b|^--- PASS|^ok \d+ |^(?:✓|✔))";
const Pattern kCommit =
    R"(^(?:\* )?[0-9a-f]{7,40} (?:\(.*\) )?(?:\[[A-Z][a-z][\w/ ]*\]|(?i:fix(?:e[sd])?|feat|add|remove|revert|update|avoid|handle|retry|drain|catch|prevent|merge|resolve|guard|skip|use|make|improve|reduce)[ :(])|^[0-9a-f]{7,40} .* \(#\d+\)$)";
const Pattern kIndentedGutter = R"((?:^|\s)\s\d+ +\| )";
const Pattern kLeadOfAQuotation = R"(^(?:(?:[^\s:]+:)?\d+[:-])?\s*(?:(?P<comment>#|\*) |\d+ +\| |(?:\* )?(?P<hash>[0-9a-f]{7,10}) ))";
const Pattern kStartOfAReport = R"(^(?:[\w.]*Error|ERROR|FATAL|CUDA \w*\s?error|cu(?:da)?[A-Z]\w+ failed)\b)";
const Pattern kOpenQuotation =
    R"((?:(?i:\b(?:prompt|content|query|\w*(?:pattern|regex|skip|retry|ignore|filter)\w*))["']? ?[:=] ?(?:[\[(](?:["'][^"']*["'], ?)*)?|\b(?:e?grep|rg) (?:-\S+ )*)(?:'(?:[^'\\]|\\.)*|"(?:[^"\\]|\\.)*)$|\bPattern:\S.{0,40}$)";
const Pattern kAdvice =
    R"((?i)(?:\b(?:if you|in case of|to (?:avoid|prevent)|(?:may|might|can|could|would) (?:cause|lead to|result in|fail with|see|get|hit|raise)|work ?around for|known issue|such as|for example|how to (?:fix|solve))\b|^(?:hint|tip):|^[-*] fix(?:es|ed)? )(?:[^.]|\.[^ ])*$|\bif (?:an? |the )?$)";
const Pattern kNegation = R"((?i)\b(?:no|0|without(?: any)?|expected) *$)";
const Pattern kJustAfterCudaError =
    R"((?i)(?:cuda[ _]?(?:runtime |driver |api |kernel |call )?(?:error|failure|exception)|gpuassert)(?:[ :=#(\[]*\d+[)\]]?)?(?: ?[:=-] ?['"(\[]?| ['"(\[])$)";
const Pattern kLikeCode = R"([;{]$|[!=]= *(?:cudaError|CUDA_ERROR)|^\w+ *= *\d+,?$|:\d+(?::\d+)?: (?:fatal )?(?:error|warning|note): |\(\d+\): (?:error|warning)|undefined (?:reference|symbol)|^(?:nvlink|ptxas|nvcc) (?:error|fatal|warning)|^-- |CMake )";
const Pattern kNoError =
    R"((?i)no error|cudaSuccess\)?\.?$|_SUCCESS\b|(?:error|failure|fault|failed)s?(?: code)? *[:=(]* *(?:0(?:$|[^\w.])|-?\d*\.\d|\d+e-|none\b|false\b|n/a|ok\b|nan\b))";
const Pattern kHandled =
    R"((?i)\b(?:retrying|will retry|trying again|fall(?:ing|s) back|skipping (?:the |this )?(?:batch|step|config\w*)|as expected|recovered|attempting to recover|ignoring this choice|(?:reducing|halving) (?:the )?batch)\b|(?-i:^I (?:tensorflow|external)/.*failed to allocate|NCCL INFO ))";
const Pattern kRetry = R"((?i)\b(?:retry|trying again))";
const Pattern kGivingUp = R"((?i)\b(?:(?:not|after|stop\w*) retrying|giving up|retries (?:are )?exhausted|max(?:imum)? retries))";
const Pattern kWarningLevel =
    R"(\b(?:User|Runtime)Warning: |^(?:WARNING|Warning|\[WARN(?:ING)?\])[: ]|\bW (?:tensorflow|external)/|failed call to cuInit|^CUDA initialization: |Failed to initialize NumPy)";
const Pattern kOfTheGpu = R"((?i:cuda|\bgpu|cublas|cudnn|nvrtc)|\bcu[A-Z][a-z]|Memcpy|FAILED: ?\d+\(|Program hit )";
const Pattern kOfTheHost =
    R"((?i)Killed process|oom.kill|host (?:is |ran )?out of memory|\b(?:cpu|host|system) (?:memory|ram)\b|\[Errno \d+\]|\(core dumped\)|srun: error|signal \d+ \(|usage:|\btask \d+: )";
const Pattern kOfNvidiaSmi = "^NVIDIA-SMI has failed|^Failed to initialize NVML: Driver/library|^No devices were found";
const Pattern kInPlaceOfACapture = R"(NVIDIA-SMI (?:has failed|couldn't find)|Failed to initialize NVML|No devices were found|Unable to determine the device handle|)"
                                   R"(nvidia-smi'?: (?:(?:command )?not found|No such file)|(?:not found|No such file or directory): b?'?nvidia-smi)";
const Pattern kLabelOfAHost = R"(^(?P<host>[a-z][\w.-]*): (?:\S*sh|sudo|env):|^(?P<host>[A-Za-z][\w.-]*\d[\w.-]*|\d+(?:\.\d+){3}): (?:NVIDIA-SMI |No devices|Failed to init|Unable to det))";
const Pattern kFailing = R"((?i)err(?:or)?\b|fail|return|exception|fatal|abort|ran out|status|code ?[=:]|result|what\(\)|\bgot\b|assert|\bhit\b|^\W*$|^\W*\d+\W*$)";
const Pattern kException = R"(^(?:E +)?[\w.]*(?:Error|Exception|OutOfResources)\b|[a-z]Error: |what\(\)|Fatal Error|bad_alloc|^libgomp: )";
const Pattern kCall = R"(\b(?P<call>cu(?:da|blas|dnn)?(?:[A-CF-RT-Z]|D[^N]|E[^r]|S[^u])\w+))";
const Pattern kOfCuda = R"((?i:cuda[ _]?(?:runtime |driver |api |kernel |call )?(?:error|fail|exception|warning)|gpuassert|\[cuda\])|\bcu(?:da)?[A-Z][a-z]|FAILED: ?\d+\(|Program hit )";
const Pattern kOfTheDriver = R"(\bcu[A-Z]|(?i:driver|curesult))";
const Pattern kErrorName = R"(\b(?P<name>cudaError[A-Z]\w+|CUDA_ERROR_[A-Z_]+)\b)";
const Pattern kSourceFile = R"((?:^|\s)['"]?(?P<source>[^\s'"=]+\.(?:cu|cuf|CUF|c|cc|cpp|cxx|C|[fF](?:77|90|95|03|08)?|ptx))['"]?(?:\s|$))";
const Pattern kCompiling = R"(^(?:\S*ccache )?(?:\S*[/-])?(?P<compiler>(?:nvcc|ptxas|nvc(?:\+\+)?|nvfortran|pg(?:fortran|f9[05]|cc|c\+\+)|g(?:cc|\+\+|fortran)|c(?:c|\+\+)|CC|ftn|f95|clang(?:\+\+)?|flang(?:-new)?|mpi(?:cc|cxx|CC|c\+\+|f77|f90|fort))(?:-[\d.]+)?) [^;&|]*$)";
const Pattern kHostPlace = R"((?P<at_file>[\w./+-]+\.(?:cu|cuh|cpp|cc|cxx|c|h|hpp|[fF]90|cuf))(?::|\(|'?,? (?:in |at )?line:? | )(?P<at_line>\d+))";
const Pattern kSetback = R"((?i)\b(?:fail(?:ed|ure|ing)?|retry(?:ing)?|abort(?:ed|ing)?|exception|fatal|out of memory|oom|nan)\b|(?-i:Error:|\bERROR\b|^File "))";
const Pattern kEchoOnTheHost = R"(^[\w.]*(?:Runtime|Connection|Dist|Timeout|EOF|Pipe|Process|ChildFailed|OS|Engine|Actor|Task)\w*(?:Error|Exception))";
const Pattern kWordsOfNccl = R"(^(?:[A-Za-z][\w/]*:? :?|NET/).*[a-z] [a-z])";

#define SIZE(name) "(?P<" name R"(>[\d.,]+ ?(?:[KMGTPE]i?B|bytes)))"
const std::array<Pattern, 9> kMemoryFigures = {
    R"((?:[Tt]ried|trying) to allocate (?:more than )?)" SIZE("wanted"),
    R"(total capac\w+ of )" SIZE("total") "|" SIZE("total") " total capacity",
    SIZE("free") R"( (?:is )?free\b)",
    SIZE("allocated") " (?:is allocated by PyTorch|already allocated)",
    SIZE("unused") " (?:is reserved by PyTorch but unallocated|cached)",
    SIZE("reserved") " reserved in total",
    SIZE("allowed") " allowed",
    "this process has " SIZE("own"),
    R"((?P<processes>(?:Process \d+ has [\d.]+ \w+ memory in use\. ?)+))",
};
#undef SIZE
// clang-format on

}  // namespace gpudiag::wording
