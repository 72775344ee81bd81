// What the Xid listener wrote.
#pragma once

#include "base/files.h"
#include "gpudiag/node.h"

namespace gpudiag {

struct HeardXids {
  std::vector<std::string> listening_to;
  std::string error;
  std::vector<Xid> xids;
};

HeardXids read_xids(const fs::path& output);

}  // namespace gpudiag
