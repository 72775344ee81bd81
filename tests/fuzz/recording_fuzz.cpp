#include "fuzzing.h"
#include "read/recording/reader.h"

namespace gpudiag::fuzz {

void try_input(std::string_view bytes) {
  read_pulse(bytes);
  const Result<std::string> compact = compact_recording(bytes);
  if (!read_recording(bytes)) return;
  require(compact && read_recording(*compact), "a recording that can be read can be kept as evidence");
  explain_bytes(bytes);
}

}  // namespace gpudiag::fuzz
