// Source lines of device code, with the inline chains that `-lineinfo` adds to DWARF's line table.
// libdw 0.188 reads this extension, but its chains are wrong after a cubin's first kernel.
#pragma once

#include <cstdint>
#include <string_view>

#include "gpudiag/basics.h"

namespace gpudiag::dump {

// `lines` is .debug_line, of DWARF version 2 to 4, and `strings` is .debug_str. Every frame but the last
// was inlined, and has its function's mangled name. Empty when no row covers the address.
Stack look_up_line(std::string_view lines, std::string_view strings, std::uint64_t address);

}  // namespace gpudiag::dump
