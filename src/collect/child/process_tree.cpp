#include "collect/child/process_tree.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <sstream>

#include "base/files.h"

namespace gpudiag {
namespace {

struct Stat {
  char state = 'X';
  pid_t parent = 0;
};

Stat stat_of(pid_t pid) {
  const std::string line = proc_file(pid, "stat");
  Stat stat;
  std::istringstream(line.substr(line.rfind(')') + 1)) >> stat.state >> stat.parent;
  return stat;
}

}  // namespace

std::string proc_file(pid_t pid, std::string_view name) {
  return (std::ostringstream() << std::ifstream(fmt::format("/proc/{}/{}", pid, name)).rdbuf()).str();
}

pid_t parent_of(pid_t pid) { return stat_of(pid).parent; }

std::vector<pid_t> own_children() {
  std::vector<pid_t> children;
  for (const fs::path& entry : files_in("/proc")) {
    if (pid_t pid = 0; std::istringstream(entry.filename()) >> pid && stat_of(pid).parent == getpid())
      children.push_back(pid);
  }
  return children;
}

std::vector<pid_t> with_descendants(std::vector<pid_t> family, const std::string& mark) {
  std::multimap<pid_t, pid_t> children;
  for (const fs::path& entry : files_in("/proc")) {
    pid_t pid = 0;
    if (!(std::istringstream(entry.filename()) >> pid)) continue;
    children.emplace(stat_of(pid).parent, pid);
    if (std::ranges::count(family, pid) == 0 &&
        proc_file(pid, "environ").find(mark + '\0') != std::string::npos)
      family.push_back(pid);
  }
  for (std::size_t i = 0; i < family.size(); ++i) {
    for (auto [child, end] = children.equal_range(family[i]); child != end; ++child) {
      if (std::ranges::count(family, child->second) == 0) family.push_back(child->second);
    }
  }
  return family;
}

bool is_running(pid_t pid) {
  const char state = stat_of(pid).state;
  return state != 'Z' && state != 'X';
}

}  // namespace gpudiag
