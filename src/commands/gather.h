// Reads all the inputs of `explain` into one `Evidence`.
#pragma once

#include "commands/inputs.h"

namespace gpudiag {

struct Gathered {
  Evidence evidence;
  // Where the only input gives a whole report, and nothing more is asked of it.
  std::optional<Report> whole;
  bool whole_was_saved = false;
};

// What the user named must be readable, unless it is one of many reports. What was only found in a folder
// need not be.
Result<Gathered> gather(const Inputs& inputs, const ExplainOptions& options, Question question);

}  // namespace gpudiag
