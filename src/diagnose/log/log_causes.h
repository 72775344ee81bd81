// Which error in a log explains which. Order alone does not decide: a rank that only noticed a failure often
// prints first, and the kernel's log may be pasted in afterwards.
#pragma once

#include <vector>

#include "model/log_evidence.h"

namespace gpudiag {

// A failure, and what followed from it.
struct Incident {
  LogEvent event;                   // Its code differs from `recorded`'s where a log says more.
  std::optional<Finding> recorded;  // Where a dump or a recording shows it.
  std::vector<LogEvent> effects;
};

// Every failure that no other explains, the one that ended the job first. `recorded` are all kept.
std::vector<Incident> find_incidents(const LogEvidence& logs, std::vector<Finding> recorded);

// The failure on the host that the ranks of `waiting` may have waited for.
const LogEvent* host_failure_behind(const LogEvent& waiting, const LogEvidence& logs);

bool is_from_kernel_log(const LogEvent& event);

// Whether their times show that they happened together.
bool are_simultaneous(const LogEvent& one, const LogEvent& other);

}  // namespace gpudiag
