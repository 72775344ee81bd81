// Notices when one flush of device printf delivers exactly as many lines as the FIFO holds records. Driver
// 580 prints each piece of a record with `vfprintf`, and ends a flush with `fflush`; this library exports
// both.
#pragma once

#include <cstddef>

namespace gpudiag::preload {

// To be called whenever the FIFO's size may have changed. `full` is given the number of lines.
void watch_printf(std::size_t fifo_bytes, void (*full)(int lines));

}  // namespace gpudiag::preload
