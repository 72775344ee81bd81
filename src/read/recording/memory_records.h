// A recording's allocations and tensors, and who held them.
#pragma once

#include "read/recording/recording_file.h"

namespace gpudiag {

void read_memory(const RecordingFile& file, Recording& recording);

}  // namespace gpudiag
