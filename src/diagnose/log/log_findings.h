// From the errors in logs to findings.
#pragma once

#include "diagnose/log/incidents.h"

namespace gpudiag {

// What the caller knows already, so that a finding need not say it or advise it.
struct LogContext {
  bool was_watched = false;  // By `exec`.
  bool knows_the_gpu = false;
  bool knows_the_command = false;  // Of a compiler.
  std::optional<double> since;
};

struct LogFinding {
  Finding finding;
  std::optional<std::size_t> job;  // That of the recorded finding which this takes the place of.
  bool concerns_a_job = false;     // Otherwise only the kernel's log shows it.
  bool repeats_a_report = false;   // It is a headline of gpudiag's own.
};

// What `logs` show, together with what was `recorded`. The root cause comes first.
std::vector<LogFinding> findings_in(std::span<const LogEvidence> logs, std::span<const Recorded> recorded,
                                    const LogContext& context);

// Of a program of gpudiag's own that it ran under compute-sanitizer.
std::vector<Finding> findings_of_sanitizer(const LogEvidence& log);

}  // namespace gpudiag
