// Sorts the errors of logs, and the failures that dumps and recordings show, into causes and their effects.
#pragma once

#include "diagnose/log/placed_events.h"

namespace gpudiag {

// A finding that does not come from these logs.
struct Recorded {
  Finding finding;
  std::size_t job = 0;          // Which of the caller's it belongs to.
  std::string job_name;         // The scheduler's, as "41.0".
  bool is_one_of_many = false;  // There are other jobs, so a log need not be of this one.
};

// A failure, and what followed from it.
struct Incident {
  PlacedEvent event;                   // Its code differs from `recorded`'s where a log says more.
  const Recorded* recorded = nullptr;  // Where a dump or a recording shows it.
  std::vector<PlacedEvent> effects;
  std::vector<PlacedEvent> other_spells;    // The same failure, at other times.
  std::optional<LogEvent> kept_waiting_by;  // For a wait, a failure on the host that may be behind it.
};

// Every failure that no other explains, the one that ended the job first. `recorded` are all kept.
std::vector<Incident> find_incidents(std::vector<PlacedEvent> events, std::span<const Recorded> recorded);

// It is more than lines of the kernel's log.
bool concerns_a_job(const Incident& incident);

}  // namespace gpudiag
