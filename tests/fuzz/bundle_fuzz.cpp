// `explain` tells a bundle by its bytes, so it is the seeds that make this a fuzzer of bundles.
#include "fuzzing.h"

namespace gpudiag::fuzz {

void try_input(std::string_view bytes) { explain_bytes(bytes); }

}  // namespace gpudiag::fuzz
