// One thread's part in a faulting instruction: whether it ran it, its address, and what that was made from.
#pragma once

#include "read/sass/replay.h"

namespace gpudiag::sass {

struct ReplayedAccess {
  ThreadAccess access;
  std::set<std::uint32_t> constants;  // The offsets of those that its address was made from.
};

ReplayedAccess replay_access(const Code& code, std::size_t fault, const MemoryOperation& operation,
                             const FaultPath& path, const StoppedThread& thread, const Constants& constants);

}  // namespace gpudiag::sass
