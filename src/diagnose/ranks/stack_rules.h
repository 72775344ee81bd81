// What the ranks' stacks say of a hang that no recorded collective shows: in gloo, in MPI, or as NCCL starts.
#pragma once

#include "diagnose/ranks/parties.h"

namespace gpudiag {

// For a job that did nothing for `seconds` and was then ended.
Finding stall_finding(const Parties& parties, double seconds);

// For a job whose `first` rank to fail had been waiting for another that stood still. Nothing otherwise.
std::optional<Finding> host_wait_finding(Parties parties, std::size_t first);

// For how long every rank had stood still when it was last seen, if some waited for others that did not.
std::optional<double> standstill_seconds(const Parties& parties);

}  // namespace gpudiag
