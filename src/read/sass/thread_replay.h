// What one thread's registers held when an instruction faulted. A value is known if its register cannot have
// been written since, or if the instructions that made it can be worked out again from what is known.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string_view>

#include "gpudiag/dump.h"
#include "read/sass/arithmetic.h"
#include "read/sass/fault_path.h"

namespace gpudiag::sass {

// A thread as the dump has it. The views are arrays of 32-bit words, and may be short or empty.
struct StoppedThread {
  Dim3 thread{};
  Dim3 block{};
  bool active = false;
  std::string_view registers;
  std::string_view predicates;
  std::string_view uniform_registers;
};

// A word of constant bank 0, which holds the launch's shape and arguments.
using Constants = std::function<std::optional<std::uint32_t>(std::uint32_t offset)>;

struct ReplayedAccess {
  ThreadAccess access;
  std::set<std::uint32_t> constants;  // The offsets of those that its address was made from.
};

ReplayedAccess replay_access(const Code& code, std::size_t fault, const MemoryOperation& operation,
                             const FaultPath& path, const StoppedThread& thread, const Constants& constants);

}  // namespace gpudiag::sass
