// Many jobs' reports: which belong to one job, and what their failures show together.
#pragma once

#include "diagnose/fleet/node_digest.h"

namespace gpudiag {

// The parts of one job: a report for each `exec` under its launcher.
using JobParts = std::vector<Report>;

// By the scheduler's name for the job. Without one, ranks belong together until a rank comes again, and a
// program with no ranks is a job of its own. Dumps and recordings alone go with the first job.
std::vector<JobParts> sort_into_jobs(std::vector<Report> parts);

Report join_job(JobParts parts);

// Each job's failures, with a finding for a GPU on which different programs fail. `nodes` show which GPUs are
// well.
std::vector<Finding> weigh_jobs(const std::vector<JobParts>& jobs, const std::vector<NodeDigest>& nodes);

// Empty if the report does not say.
std::string host_of(const Report& part);

// The line that faulted, or else its kernel. Empty where neither is known.
std::string site_of(const Finding& finding);

}  // namespace gpudiag
