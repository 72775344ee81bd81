#include "collect/watch/guard_gaps.h"

#include <fmt/format.h>

#include <cstdlib>
#include <map>
#include <set>

namespace gpudiag {
namespace {

bool is_set_to(const char* variable, std::string_view value) {
  const char* actual = std::getenv(variable);
  return actual != nullptr && actual == value;
}

}  // namespace

std::vector<Gap> unguarded_pools(const Recording& recording) {
  const std::map<std::string, std::string> switches = {{"PyTorch", "set PYTORCH_NO_CUDA_MEMORY_CACHING=1"},
                                                       {"XLA", "set XLA_PYTHON_CLIENT_ALLOCATOR=platform"},
                                                       {"CuPy", "call `cupy.cuda.set_allocator(None)`"},
                                                       {"TensorFlow", "set TF_GPU_ALLOCATOR=cuda_malloc"}};
  std::set<std::string> pools;
  for (const Allocation& allocation : recording.allocations) {
    if (switches.contains(allocation.pool)) pools.insert(allocation.pool);
  }
  // Without its pool, a framework still makes the allocations itself.
  if (is_set_to("PYTORCH_NO_CUDA_MEMORY_CACHING", "1")) pools.erase("PyTorch");
  if (is_set_to("XLA_PYTHON_CLIENT_ALLOCATOR", "platform")) pools.erase("XLA");
  if (is_set_to("TF_GPU_ALLOCATOR", "cuda_malloc")) pools.erase("TensorFlow");
  if (!recording.tensors.empty()) pools.insert("PyTorch");
  std::vector<Gap> gaps;
  gaps.reserve(pools.size());
  for (const std::string& pool : pools) {
    gaps.push_back(
        {fmt::format("the guards of {}'s arrays", pool),
         fmt::format("an overrun inside its pool is not seen; to turn the pool off, {}", switches.at(pool))});
  }
  return gaps;
}

}  // namespace gpudiag
