// Every thread of a faulted warp carries the exception. Which of them caused it?
#pragma once

#include <optional>

#include "diagnose/process/known_memory.h"
#include "gpudiag/dump.h"

namespace gpudiag {

enum class FaultKind { unmapped, misaligned, out_of_range, other };

// No GPU memory lies below the first, where a null pointer leads, nor from the second on.
inline constexpr std::uint64_t kLowestAddress = std::uint64_t{1} << 32U;
inline constexpr std::uint64_t kAddressLimit = std::uint64_t{1} << 57U;

inline constexpr std::uint64_t kDevicePage = std::uint64_t{2} << 20U;

// An address this far above a pointer argument passes for an element of its array.
inline constexpr std::uint64_t kNearBytes = std::uint64_t{1} << 30U;

struct Guilty {
  Dim3 block{};
  std::optional<ThreadAccess> thread;  // Empty when only the block is known.
  std::optional<std::uint32_t> shared_bytes;
  bool inferred = false;  // From where its address lies, not proven.

  [[nodiscard]] bool has_an_address() const { return thread && thread->range && thread->range->exact(); }
};

// The lowest guilty thread. Nothing when no warp of the stop is left.
std::optional<Guilty> find_guilty(const Stop& stop, FaultKind kind, const KnownMemory& memory);

}  // namespace gpudiag
