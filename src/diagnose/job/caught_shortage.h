// A Python program may catch a lack of memory, make no more use of the GPU, and fail for another reason. Its
// recording then looks as if the lack had ended it, and only its output tells the two apart.
#pragma once

#include "model/job_evidence.h"

namespace gpudiag {

// Drops the finding if the program ended in another exception, and doubts it if nothing was printed of it.
void weigh_shortage_by_output(const Job& job, ProcessDigest& digest);

}  // namespace gpudiag
