// What the Xid listener wrote.
#pragma once

#include "base/files.h"
#include "model/job_evidence.h"

namespace gpudiag {

HeardXids read_xids(const fs::path& output);

}  // namespace gpudiag
