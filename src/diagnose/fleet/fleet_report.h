// One report on many nodes and jobs.
#pragma once

#include "diagnose/fleet/jobs.h"
#include "gpudiag/commands.h"
#include "model/log_evidence.h"

namespace gpudiag {

struct FleetScope {
  std::vector<std::string> expected;
  std::optional<double> since;
  double now = 0;
  std::map<std::string, double> logs_written_at;  // For their lines that have no full time.
};

Result<FleetScope> fleet_scope(const ExplainOptions& options);

Report report_fleet(std::vector<NodeDigest> nodes, std::vector<JobParts> jobs, const LogEvidence& logs,
                    const FleetScope& scope);

// For after `evidence.missing` is known: a report that cannot be read may have been a failing node's.
void give_fleet_verdict(Report& report);

}  // namespace gpudiag
