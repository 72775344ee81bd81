// What the numbers in messages stand for.
#pragma once

#include <string>
#include <string_view>

#include "base/pattern.h"

namespace gpudiag {

// `text` with each `{name}` replaced by that capture. `{name:form}` decodes it:
//   cuda       11040 is "11.4"
//   cudnn      8902 is "8.9.2"
//   driver     12040 or 12.4 is "driver 550 or later"
//   ptx        8.4 is "CUDA 12.4"
//   toolkit    compute_89 is "CUDA 11.8 or later"
//   ib         12 is what that status of an InfiniBand transfer means
//   lower      Read is "read"
//   seconds    600000, in milliseconds, is "600 s"
std::string filled(std::string_view text, const Captures& captures);

// 89 for "sm_89", "compute_89", "8.9" and the like. 0 for anything else.
int architecture_in(std::string_view name);

// Such as "CUDA 11.8 or later", or "CUDA 9.0 to 12.9".
std::string toolkits_for(int architecture);

}  // namespace gpudiag
