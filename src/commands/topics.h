// The short pages that `gpudiag explain 700` and its like print.
#pragma once

#include "gpudiag/report.h"

namespace gpudiag {

// `words` is one of CUDA's errors by number, name or text, "xid N", or a finding code. Empty for anything
// else.
std::vector<Topic> topics_for(std::string_view words);

// For `words` that are neither a topic nor a file: what was likely meant, to follow a message.
std::string topic_hint(std::string_view words);

}  // namespace gpudiag
