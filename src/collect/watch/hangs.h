// Tells a hang from idleness and from waiting for a busy peer, and asks the driver where the warps are.
#pragma once

#include <chrono>
#include <vector>

#include "collect/watch/process_table.h"

namespace gpudiag {

// The processes that have had launched work and no progress for `limit`. Empty when there is no hang.
std::vector<Watched*> hung_processes(ProcessTable& table, std::chrono::milliseconds limit);

// No process has launched or finished anything for `limit`. `last_activity` is moved on to the latest that
// one has.
bool has_stalled(ProcessTable& table, std::chrono::milliseconds limit, Clock::time_point& last_activity);

// False where no dump can be asked for, or where it would show only a wait for other ranks.
bool is_worth_a_dump(const Watched& process);

// The driver then dumps the running kernels, and aborts the process.
bool ask_for_dump(const Watched& process);

}  // namespace gpudiag
