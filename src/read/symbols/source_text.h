// The text of source lines, where their files are at hand.
#pragma once

#include <vector>

#include "base/files.h"
#include "gpudiag/basics.h"

namespace gpudiag {

// Moves each frame's `file` by `map`, and fills in its `text`. A relative path is also looked for among
// gpudiag's own data, where the cases' sources are.
void add_source_text(Stack& stack, const SourceMap& map = {});

// True for the CUDA toolkit's and the system's headers, and for the launch stubs that nvcc writes.
bool is_library_source(const SourceFrame& frame);

// What nvcc puts between `kernel<<<...>>>` and the runtime.
inline bool is_launch_stub(std::string_view function) {
  return function.find("__device_stub_") != function.npos;
}

// In a stack, the function of a frame that a tail call may have taken off it.
inline constexpr std::string_view kLostFrame = "(unknown)";

// The innermost frame with a line of the user's own; failing that, of an installed Python package; or null.
const SourceFrame* own_frame(const Stack& stack);

}  // namespace gpudiag
