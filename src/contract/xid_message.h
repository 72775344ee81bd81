// A line of the Xid listener's output. One of its members is set.
#pragma once

#include "gpudiag/node.h"

namespace gpudiag {

struct XidMessage {
  std::vector<std::string> listening_to;  // UUIDs.
  std::string error;
  std::optional<Xid> xid;
};

}  // namespace gpudiag
