// What the stages of the pipeline have worked out so far.
#pragma once

#include "model/evidence.h"

namespace gpudiag {

// A finding, and what the verdict is if it turns out to be the root cause.
struct Claim {
  Finding finding;
  Status status = Status::fail;
  std::string summary;  // Empty takes the finding's message.
  std::string site;     // In a fleet, it tells one program's fault from another's.
};

// A reason why the verdict can be no better than `status`, whatever is found.
struct Doubt {
  Status status = Status::unknown;
  std::string summary;
};

// What is known of a job, or of the part of it that one `exec`, one process or one report shows.
struct JobAccount {
  const JobEvidence* evidence = nullptr;  // Of a part that is no earlier report.
  bool is_a_nodes = false;                // It is a node's report, and no job's.
  bool is_of_logs = false;                // It holds what only logs show.
  std::optional<Program> program;
  std::string time;
  std::optional<Node> node;
  std::vector<ProcessResult> processes;
  std::string ranks_not_seen;
  std::vector<Finding> findings;  // The root cause first.
  std::vector<Finding> waits;     // That ranks printed. They count only where nothing explains them.
  std::vector<Finding> outlived_shortages;  // Each counts only if the output blames a full GPU.
  std::vector<Xid> xids;
  std::vector<Check> checks;
  std::vector<std::string> kernel_log;
  EvidenceSummary files;
  std::vector<const LogEvidence*> logs;       // Its own output, and the logs that were given with it.
  std::map<std::string, Status> host_checks;  // The worst of each host's passive checks.
  std::vector<Software> software;             // Of the process that has the most.
  std::optional<Finding> hang;  // Who waited for whom. It counts unless a failure explains that.

  // Where there is no `program` to work these out from.
  std::vector<Claim> earlier_roots;  // Of earlier reports, as those gave them.
  std::vector<Doubt> doubts;
  std::string assurance;
};

struct Diagnosis {
  std::vector<JobAccount> parts;
  std::vector<JobAccount> jobs;   // The parts, joined. Unless it is a fleet's report, there is at most one.
  std::vector<NodeDigest> nodes;  // Those that still count.
  std::vector<std::string> outdated_hosts;
  bool is_fleet = false;

  std::vector<Claim> claims;
  std::vector<Doubt> doubts;
  std::string assurance;  // What a pass rests on.

  Report report;  // All but its findings and its verdict.
};

}  // namespace gpudiag
