#include "fuzzing.h"

namespace gpudiag::fuzz {

void try_input(std::string_view bytes) { explain_bytes(bytes); }

}  // namespace gpudiag::fuzz
