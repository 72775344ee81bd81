// Reads a recording, whether it is the recorder's whole ring or the compact form that evidence keeps.
#pragma once

#include <string>
#include <string_view>

#include "gpudiag/recording.h"
#include "gpudiag/result.h"

namespace gpudiag {

// A cut-off recording gives what it still holds, and lists the loss in `problems`. An error means that
// this is no recording, or one of a newer version.
Result<Recording> read_recording(std::string_view bytes);

// The same recording, in the same format, without its unused space.
Result<std::string> compact_recording(std::string_view bytes);

}  // namespace gpudiag
