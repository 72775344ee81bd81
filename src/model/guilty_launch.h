// The launch at which a process faulted, as its dump or its recording has it.
#pragma once

#include "gpudiag/dump.h"
#include "gpudiag/recording.h"

namespace gpudiag {

struct GuiltyLaunch {
  Grid grid;  // From a recording, it may have only the leading arguments.
  bool has_all_arguments = false;
  const Launch* launch =
      nullptr;  // In the recording, where that has it. For a graph's kernel, the graph's launch.
};

// Whether `all` fit what was recorded of the launch's arguments. Too few to tell do.
bool has_arguments(const Launch& launch, const std::vector<Bytes>& all);

// When launch number `launch` was made.
bool is_live(const Allocation& allocation, std::uint64_t launch);

}  // namespace gpudiag
