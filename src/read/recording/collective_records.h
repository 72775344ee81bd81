// A recording's communicators, and the calls that were made on them.
#pragma once

#include "read/recording/recording_file.h"

namespace gpudiag {

void read_collectives(const RecordingFile& file, Recording& recording);

}  // namespace gpudiag
