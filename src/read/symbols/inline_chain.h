// The calls that were inlined at an address, from DWARF's tree of functions. Serves host and device code.
#pragma once

#include <elfutils/libdw.h>

#include "gpudiag/basics.h"

namespace gpudiag {

// An empty frame unless both are known.
SourceFrame frame_at(const char* file, std::uint64_t line);

// `innermost` is what the line table says of `address`. Never empty.
Stack inline_chain(Dwarf_Die& unit, Dwarf_Addr address, SourceFrame innermost);

}  // namespace gpudiag
