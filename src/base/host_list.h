// Lists of hosts as Slurm writes them: "node[01-14,16],login1".
#pragma once

#include <set>
#include <string>
#include <vector>

#include "gpudiag/result.h"

namespace gpudiag {

std::string compact_hosts(const std::set<std::string>& hosts);

// Commas, blanks and line ends all part names. A list of more than a million is refused.
Result<std::vector<std::string>> expand_hosts(std::string_view list);

// node2 comes before node10.
bool host_before(const std::string& one, const std::string& other);

}  // namespace gpudiag
