#include "fuzzing.h"

namespace gpudiag::fuzz {

void try_input(std::string_view bytes) { explain_bytes(bytes, {}, "trace_rank_1"); }

}  // namespace gpudiag::fuzz
