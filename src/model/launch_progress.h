// Which launches the breadcrumbs, or else the program's own waits, leave as suspects.
#pragma once

#include <optional>
#include <vector>

#include "gpudiag/recording.h"

namespace gpudiag {

// Any error but a sticky one means that the driver refused the launch.
bool may_have_run(const Launch& launch);

struct Suspects {
  std::vector<const Launch*> launches;  // In launch order. They point into the recording.
  bool complete = true;                 // False when a launch that is not in the recording may be the one.
};

// The launches that may have been running when work stopped: on each stream, the first whose breadcrumb
// never arrived. A fault stops only its own `context`; without one, all are searched.
Suspects unfinished_launches(const Recording& recording, std::optional<std::uint32_t> context);

bool is_collective(std::string_view kernel);

// It is a collective's, or NVSHMEM's.
bool needs_other_ranks(std::string_view kernel);

// The earliest launch whose breadcrumb is overdue is NCCL's. Later ones may only be queued behind it.
bool waits_in_collective(const Recording& recording);

}  // namespace gpudiag
