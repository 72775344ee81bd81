// The libraries that cut their arrays out of large allocations, and how each is told not to.
#pragma once

#include <array>
#include <cstdlib>
#include <string_view>

#include "contract/recording_format.h"

namespace gpudiag {

struct PoolSwitch {
  format::Pool pool;
  std::string_view name;  // As a recording has it.
  const char* variable;   // Null where there is none.
  const char* value;
  bool gpudiag_sets_it;  // Otherwise probes/python/sitecustomize.py turns the pool off.

  [[nodiscard]] bool is_set() const {
    const char* actual = variable != nullptr ? std::getenv(variable) : nullptr;
    return actual != nullptr && std::string_view(actual) == value;
  }
};

inline constexpr auto kPoolSwitches = std::to_array<PoolSwitch>({
    {format::Pool::kPyTorch, "PyTorch", "PYTORCH_NO_CUDA_MEMORY_CACHING", "1", false},
    {format::Pool::kXla, "XLA", "XLA_PYTHON_CLIENT_ALLOCATOR", "platform", true},
    {format::Pool::kCuPy, "CuPy", nullptr, nullptr, false},
    {format::Pool::kTensorFlow, "TensorFlow", "TF_GPU_ALLOCATOR", "cuda_malloc", true},
});

}  // namespace gpudiag
