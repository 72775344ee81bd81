// A dump's table of sections is the last thing in the file, so a dump that is cut off has none.
#pragma once

#include <string_view>
#include <vector>

#include "read/dump/sections.h"

namespace gpudiag::dump {

// Finds what can be recognised by its content and by the driver's order of writing: the cubins, the grids,
// and the table of SMs with its exceptions. Arguments and warps cannot be recognised so.
std::vector<Section> salvage_sections(std::string_view file);

}  // namespace gpudiag::dump
