#include "read/stored/heard_xids.h"

#include <fstream>

#include "model/json/common_fields.h"

namespace gpudiag {

HeardXids read_xids(const fs::path& output) {
  HeardXids heard;
  if (type_of(output) != fs::file_type::regular) return heard;
  std::ifstream file(output);
  for (std::string line; std::getline(file, line);) {
    const Result<Json> json = parse_json(line);
    const Result<XidMessage> message = json ? from_json<XidMessage>(*json) : json.error();
    if (!message) continue;
    if (!message->listening_to.empty()) heard.listening_to = message->listening_to;
    if (!message->error.empty()) heard.error = message->error;
    if (message->xid) heard.xids.push_back(*message->xid);
  }
  if (file.eof() && heard.listening_to.empty() && heard.error.empty())
    heard.error = "NVML had not started yet";
  return heard;
}

}  // namespace gpudiag
