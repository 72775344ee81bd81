// Reads a GPU core dump. It touches only the pages that it needs, so a dump's size costs nothing.
#pragma once

#include <string_view>

#include "gpudiag/dump.h"
#include "gpudiag/result.h"

namespace gpudiag {

// A dump that is cut off or damaged gives what it still holds, and says so in `problems`. An error names
// what the file is instead of a GPU core dump.
Result<Dump> read_dump(std::string_view bytes);

}  // namespace gpudiag
