#include "preload/pool_states.h"

#include <atomic>

#include "contract/pools.h"

namespace gpudiag::preload {
namespace {

constinit std::array<std::atomic<PoolState>, kPoolSwitches.size()> states{};

}  // namespace

PoolState state_of(format::Pool pool) {
  for (std::size_t i = 0; i < kPoolSwitches.size(); ++i) {
    if (kPoolSwitches[i].pool != pool) continue;
    if (states[i] == PoolState::kOn && kPoolSwitches[i].is_set()) states[i] = PoolState::kOff;
    return states[i];
  }
  return PoolState::kOn;
}

}  // namespace gpudiag::preload

// For probes/python/sitecustomize.py.
extern "C" [[gnu::visibility("default")]] void gpudiag_pool_switched(const char* name, int is_off) {
  using namespace gpudiag;
  using namespace gpudiag::preload;
  for (std::size_t i = 0; i < kPoolSwitches.size(); ++i) {
    if (kPoolSwitches[i].name == name) states[i] = is_off != 0 ? PoolState::kOff : PoolState::kOnForAWhile;
  }
}
