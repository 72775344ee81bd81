#include "collect/node/stuck_probes.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <functional>
#include <map>
#include <thread>

#include "base/installation.h"
#include "base/words.h"

namespace gpudiag {
namespace {

bool is_probe(const std::string& name) {
  using namespace installation;
  static const std::array probes = {node_probe(), nvml_probe(), load_probe(), xid_listener()};
  return std::ranges::any_of(probes, [&](const fs::path& probe) { return probe.filename() == name; });
}

bool is_dying_probe(int pid) {
  std::ifstream file(fmt::format("/proc/{}/status", pid));
  std::map<std::string, std::string> status;
  for (std::string key, rest; file >> key && std::getline(file, rest);) {
    status[key] = rest.substr(std::min(rest.find_first_not_of('\t'), rest.size()));
    if (!is_probe(status["Name:"])) return false;
  }
  // A zombie with no thread left only waits for a parent, and holds nothing.
  if (status["State:"].starts_with('Z')) return status["Threads:"] != "1";
  constexpr std::uint64_t kFatal = 1U << (SIGKILL - 1) | 1U << (SIGTERM - 1);
  return (words::to_number<std::uint64_t>(status["ShdPnd:"], 16).value_or(0) & kFatal) != 0;
}

}  // namespace

std::vector<int> stuck_probes() {
  std::vector<int> dying;
  for (const fs::path& entry : files_in("/proc")) {
    const std::optional<int> pid = words::to_number<int>(entry.filename().string());
    if (pid && is_dying_probe(*pid)) dying.push_back(*pid);
  }
  // A healthy driver too takes a moment to let a process go.
  for (int look = 0; look < 150 && !dying.empty(); ++look) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    std::erase_if(dying, std::not_fn(is_dying_probe));
  }
  return dying;
}

}  // namespace gpudiag
