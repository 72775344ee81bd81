#include "knowledge/messages.h"

namespace gpudiag::wording {

// clang-format off
const Pattern kSourceCode =
    R"(^(?:[^\s:]+:)?(?:\d+[:-])?[-+>]?\s*(?://|/\*|\* |#\s*(?:define|if|include)\b|# [A-Za-z]|(?:\} )?(?:else )?if ?\(|(?:el)?if .*:$|case [\w:]+:|return\b.*;|raise \w|except\b|throw |with (?:pytest|self)\.|assert .*(?:==| in ))"
    R"(|(?:std::)?(?:f?printf?|puts|cerr|cout)\s*(?:\(|<<)|(?:self\.)?(?:log\w*|warnings)\.\w+\(|self\.assert)|^[$+]+ (?:sudo )?(?:e?grep|rg|echo|sed|awk|git|gpudiag)\b|^(?:\d+ +\| |│ +(?:❱ )?\d+ |(?:note|help|verdict|knock-on): |(?:expected|warning)\[))"
    R"(|^\[ *(?:RUN|OK|PASSED|SKIPPED) *\]|\b(?:PASSED|XFAIL|SKIPPED)\b|\.\.\. ?(?:ok|Passed)\b|\.\.\. +Passed|^[0-9a-f]{7,40} (?:\(.*\) )?(?:[A-Z][a-z]+ [a-z]|\[[A-Z][a-z][\w/ ]*\])|^HEAD is now at |Xid(?:\.[*+]| ?\\+[(sd])|^--- PASS|^ok \d+ |^(?:✓|✔))";
const Pattern kLikeCode = R"([;{]$|[!=]= *(?:cudaError|CUDA_ERROR)|^\w+ *= *\d+,?$|:\d+(?::\d+)?: (?:fatal )?(?:error|warning|note): |\(\d+\): (?:error|warning)|undefined (?:reference|symbol)|^(?:nvlink|ptxas|nvcc) (?:error|fatal|warning)|^-- |CMake )";
const Pattern kProse =
    R"((?i)\b(?:if you|if (?:a|an|the|it|this|there)\b|in case of|to avoid|avoids?|prevents?|(?:may|might|can|could|will|would) (?:cause|lead|result|fail|see|get|hit|raise)|fix(?:es|ed)?|work ?around|known issue|such as|for example|e\.g\.|troubleshooting|how to|i (?:get|got|see|am getting)\b|prompt\W{0,2}[:=]|content\W{1,2}:|expected (?:error|failure|exception)|simulat\w+|(?:no|0|without(?: any)?) *$)|^(?:hint|tip|usage|q):)";
const Pattern kNoError =
    R"((?i)no error|cudaSuccess\)?\.?$|_SUCCESS\b|(?:error|failure|fault|failed)s?(?: code)? *[:=(]* *(?:0(?:$|[^\w.])|-?\d*\.\d|\d+e-|none\b|false\b|n/a|ok\b|nan\b))";
const Pattern kHandled =
    R"((?i)\b(?:retrying|will retry|trying again|fall(?:ing|s) back|skipping (?:the |this )?(?:batch|step|config\w*)|as expected|recovered|attempting to recover|ignoring this choice|(?:reducing|halving) (?:the )?batch)\b|(?-i:^I (?:tensorflow|external)/.*failed to allocate))";
const Pattern kWarningLevel =
    R"(\b(?:User|Runtime)Warning: |^(?:WARNING|Warning|\[WARN(?:ING)?\])[: ]|\bW (?:tensorflow|external)/|failed call to cuInit|^CUDA initialization: |Failed to initialize NumPy)";
const Pattern kOfTheGpu = R"((?i:cuda|\bgpu|cublas|cudnn|nvrtc)|\bcu[A-Z][a-z]|Memcpy|FAILED: ?\d+\(|Program hit )";
const Pattern kOfTheHost =
    R"((?i)Killed process|oom.kill|host (?:is |ran )?out of memory|\b(?:cpu|host|system) (?:memory|ram)\b|\[Errno \d+\]|\(core dumped\)|srun: error|signal \d+ \(|usage:|\btask \d+: )";
const Pattern kFailing = R"((?i)err(?:or)?\b|fail|return|exception|fatal|abort|ran out|status|code ?[=:]|result|what\(\)|\bgot\b|assert|\bhit\b|^\W*$|^\W*\d+\W*$)";
const Pattern kException = R"(^(?:E +)?[\w.]*(?:Error|Exception|OutOfResources)\b|[a-z]Error: |what\(\)|Fatal Error|bad_alloc|^libgomp: )";
const Pattern kCall = R"(\b(?P<call>cu(?:da|blas|dnn)?(?:[A-CF-Z]|D[^N]|E[^r])\w+))";
const Pattern kOfCuda = R"((?i:cuda[ _]?(?:runtime |driver |api |kernel |call )?(?:error|fail|exception|warning)|gpuassert|\[cuda\])|\bcu(?:da)?[A-Z][a-z]|FAILED: ?\d+\(|Program hit )";
const Pattern kOfTheDriver = R"(\bcu[A-Z]|(?i:driver|curesult))";
const Pattern kErrorName = R"(\b(?P<name>cudaError[A-Z]\w+|CUDA_ERROR_[A-Z_]+)\b)";
const Pattern kSourceFile = R"((?:^|\s)['"]?(?P<source>[^\s'"=]+\.(?:cu|cuf|CUF|c|cc|cpp|cxx|C|[fF](?:77|90|95|03|08)?|ptx))['"]?(?:\s|$))";
const Pattern kCompiling = R"(^(?:\S*ccache )?(?:\S*[/-])?(?P<compiler>(?:nvcc|ptxas|nvc(?:\+\+)?|nvfortran|pg(?:fortran|f9[05]|cc|c\+\+)|g(?:cc|\+\+|fortran)|c(?:c|\+\+)|CC|ftn|f95|clang(?:\+\+)?|flang(?:-new)?|mpi(?:cc|cxx|CC|c\+\+|f77|f90|fort))(?:-[\d.]+)?) [^;&|]*$)";
const Pattern kHostPlace = R"((?P<at_file>[\w./+-]+\.(?:cu|cuh|cpp|cc|cxx|c|h|hpp|[fF]90|cuf))(?::|\(|'?,? (?:in |at )?line:? | )(?P<at_line>\d+))";
// clang-format on

}  // namespace gpudiag::wording
