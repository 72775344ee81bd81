// Other processes, as /proc shows them.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

namespace gpudiag {

// Empty where it cannot be read.
std::string proc_file(pid_t pid, std::string_view name);
// False for a zombie too.
bool is_running(pid_t pid);
pid_t parent_of(pid_t pid);
std::vector<pid_t> own_children();
// Orphans are known by `mark`, an entry of the environment that they inherited.
std::vector<pid_t> with_descendants(std::vector<pid_t> family, const std::string& mark);

}  // namespace gpudiag
