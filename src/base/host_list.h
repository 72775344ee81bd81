// Lists of hosts as Slurm writes them: "node[01-14,16],login1".
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "gpudiag/result.h"

namespace gpudiag {

// No name may come twice.
std::string compact_hosts(std::span<const std::string> hosts);
std::string compact_hosts(const std::set<std::string>& hosts);

// Commas, blanks and line ends all part names. A list of more than a million is refused.
Result<std::vector<std::string>> expand_hosts(std::string_view list);

// node2 comes before node10.
bool host_before(const std::string& one, const std::string& other);

bool is_address(std::string_view host);

// "node07" for "node07.example.org". An address stays as it is.
std::string_view short_host(std::string_view host);

// "n1" and "n1.example.org" are one host, but "n1.example.org" and "n1.example.com" are two.
bool is_same_host(std::string_view one, std::string_view other);

// This machine's. GPUDIAG_HOST and then Slurm's name for it win, since that is what a user drains.
std::string host_name();

}  // namespace gpudiag
