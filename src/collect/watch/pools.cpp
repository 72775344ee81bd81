#include "collect/watch/pools.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/installation.h"
#include "contract/pools.h"

namespace gpudiag {

EnvironmentChanges environment_without_pools() {
  const char* path = std::getenv("PYTHONPATH");
  std::string folders = installation::python_hook();
  if (path != nullptr && *path != '\0') folders += fmt::format(":{}", path);
  EnvironmentChanges changes = {{"PYTHONPATH", folders}};
  for (const PoolSwitch& each : kPoolSwitches) {
    if (each.gpudiag_sets_it && std::getenv(each.variable) == nullptr) changes[each.variable] = each.value;
  }
  return changes;
}

std::vector<Gap> unguarded_pools(const Recording& recording, const std::vector<int>& turned_off) {
  std::vector<Gap> gaps;
  for (const PoolSwitch& each : kPoolSwitches) {
    const bool has_tensors = each.pool == format::Pool::kPyTorch && !recording.tensors.empty();
    if (std::ranges::count(turned_off, static_cast<int>(each.pool)) != 0) {
      if (has_tensors)
        gaps.push_back(
            {"the guards of some tensors",
             "those of a CUDA graph, and those shared with another process, have to lie in PyTorch's pool"});
    } else if (has_tensors || std::ranges::count(recording.allocations, each.name, &Allocation::pool) != 0) {
      const std::string cure = each.variable != nullptr ? fmt::format("set {}={}", each.variable, each.value)
                                                        : "call `cupy.cuda.set_allocator(None)`";
      gaps.push_back({fmt::format("the guards of {}'s arrays", each.name),
                      "an overrun inside its pool is not seen; to turn the pool off, " + cure});
    }
  }
  return gaps;
}

}  // namespace gpudiag
