// Turns the processes of a job into evidence folders, and keeps what a diagnosis needs of each.
#pragma once

#include <map>

#include "collect/watch/process_table.h"
#include "model/guilty_launch.h"

namespace gpudiag {

// What is worth keeping depends on what the rules make of it, so the command lends them.
struct ProcessRules {
  std::function<ProcessDigest(const ProcessEvidence&, const std::string& folder)> digest;
  std::function<Report(const JobProcess&)> report;  // To stand in for files that are past the limit.
  std::function<std::optional<GuiltyLaunch>(const ProcessEvidence&)> guilty_launch;
  std::function<std::vector<IndexSurvey>(const ProcessEvidence&)> index_questions;
};

struct Keeping {
  ProcessRules rules;
  std::uint64_t limit_bytes = 0;
  bool borrow = false;  // Link files instead of moving them, for a job that is not ours.
  bool no_values = false;
};

class Collector {
 public:
  Collector(fs::path folder, Job& job, Keeping keeping, bool is_guarded = false)
      : folder_(std::move(folder)), job_(job), keeping_(std::move(keeping)), is_guarded_(is_guarded) {}

  // For the last time, and counted into the job. A process that ended well leaves nothing.
  void finish(const ProcessTable& table, Watched& process, const std::optional<Outcome>& outcome);

  // The same for a program of one process. All is kept, in the collector's own folder, and no rule is asked.
  Result<> finish_only(ProcessTable& table, const Outcome& outcome);

  // What there is so far of a process that goes on after a fault.
  void snapshot(Watched& process);

  // Once the job has failed: a rank that left early may be why, or a worker that passed its error on.
  void keep_finished_peers();

  // Each has its digest.
  [[nodiscard]] std::vector<JobProcess> processes() const;

 private:
  // All that a process has left outside its folder.
  struct Remains {
    ProcessEvidence seen;
    std::string recording;
    std::vector<fs::path> checks;
  };

  [[nodiscard]] Remains gather(const Watched& process, const std::optional<Outcome>& outcome) const;
  Result<> store(const Watched& process, const Remains& remains) const;
  void keep(Watched& process, Remains remains);
  void count(const ProcessEvidence& seen);
  void stay_within_limits(const fs::path& folder);
  void add_gap(const Gap& gap);

  fs::path folder_;
  Job& job_;
  Keeping keeping_;
  bool is_guarded_;
  std::map<fs::path, JobProcess> kept_;
  // They ended well, and had made a communicator or been refused memory.
  std::vector<Remains> finished_peers_;
};

}  // namespace gpudiag
