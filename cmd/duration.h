#pragma once

#include <chrono>
#include <string_view>

#include "gpudiag/result.h"

namespace gpudiag::cmd {

// "30", "500ms", "2m". `option` is for the message.
Result<std::chrono::milliseconds> parse_duration(std::string_view option, std::string_view text);

}  // namespace gpudiag::cmd
