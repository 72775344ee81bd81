// fork and exec, with the reason when the exec fails.
#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include "gpudiag/basics.h"

namespace gpudiag {

// Changes to gpudiag's own environment. An empty optional removes the variable.
using EnvironmentChanges = std::map<std::string, std::optional<std::string>>;

struct Spawned {
  pid_t pid = -1;
  std::error_code error;
};

// `prepare` runs in the child, and returns false with errno set when it fails. The program is looked for on
// the PATH.
Spawned spawn(std::vector<std::string> command, const EnvironmentChanges& changes,
              const std::function<bool()>& prepare);

// Whether `spawn` would find it.
bool is_program(const std::string& name);

// From what waitpid gave.
Outcome outcome_of(int status);

// Returns only if it fails.
std::error_code replace_this_process(std::vector<std::string> command);

}  // namespace gpudiag
