// A line of the Xid listener's output. One of its members is set.
#pragma once

#include "model/json/common_fields.h"

namespace gpudiag {

struct XidMessage {
  std::vector<std::string> listening_to;  // UUIDs.
  std::string error;
  std::optional<Xid> xid;
};

void fields(auto& field, Is<XidMessage> auto& message) {
  field("listening_to", message.listening_to);
  field("error", message.error);
  field("xid", message.xid);
}

}  // namespace gpudiag
