// Where the ranks of a job stand on the host.
#pragma once

#include "collect/watch/process_table.h"

namespace gpudiag {

// A rank that held the others up has often moved on by the time that their watchdogs end the job. So once a
// second, this notes the Python frames of each rank that is leaving its GPU idle. It disturbs none of them.
void glance_at_idle_ranks(ProcessTable& table);

// Takes the Python and the native frames of every process that is alive.
void take_all_stacks(ProcessTable& table);

// The same for the ranks among `family` that have not started CUDA. Launchers, wrappers and ranks' workers
// are left out.
std::vector<ProcessResult> ranks_without_cuda(const std::vector<pid_t>& family, ProcessTable& table);

}  // namespace gpudiag
