// The key that says whom each stand-in of a redacted report or bundle is for.
#pragma once

#include "base/pattern.h"

namespace gpudiag {

// By how a file starts.
inline bool is_key(std::string_view start) {
  static const Pattern key = R"re(^\{\s*"salt": "\w+",\s*"stand_ins")re";
  return key.occurs_in(start.substr(0, 256));
}

}  // namespace gpudiag
