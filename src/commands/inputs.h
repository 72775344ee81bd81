// Finds what the paths given to `explain` and `bundle` hold.
#pragma once

#include "base/files.h"
#include "gpudiag/commands.h"
#include "model/evidence.h"

namespace gpudiag {

struct Input {
  fs::path path;
  fs::path name;             // As the report gives it: within its folder, if it was found in one.
  bool is_found = false;     // In a folder. The user did not name it, so it may be anything.
  bool in_evidence = false;  // That folder is itself an input.
};

struct Inputs {
  std::vector<Input> inputs;
  std::vector<Unread> skipped;
};

// A folder stands for its files and its evidence folders, at any depth up to 16. `options.output` is left
// out, and refused if saving it would destroy an input.
Result<Inputs> list_inputs(const ExplainOptions& options);

// All that were named.
std::vector<fs::path> paths_in(const ExplainOptions& options);

// The entry for a file that was not read.
Unread unread_file(const Input& input, std::string why);

}  // namespace gpudiag
