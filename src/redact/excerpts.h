// The parts of a log that a ticket needs: its start, its end, and the surroundings of some lines.
#pragma once

#include <set>

#include "base/input_stream.h"

namespace gpudiag {

// Colour codes are taken out, so that none can split a name that is to be redacted. A line says where others
// were left out.
std::string excerpt_of(InputStream& log, const std::set<std::uint64_t>& lines);

}  // namespace gpudiag
