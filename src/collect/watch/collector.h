// Turns the processes of a job into evidence folders, and keeps each one's part of the report.
#pragma once

#include <map>

#include "collect/watch/process_table.h"

namespace gpudiag {

class Collector {
 public:
  // `borrow` links files where it would move them, for a job that is not ours.
  Collector(fs::path folder, Job& job, std::uint64_t limit_bytes, bool borrow = false)
      : folder_(std::move(folder)), job_(job), limit_bytes_(limit_bytes), borrow_(borrow) {}

  // For the last time, and counted into the job. A process that ended well leaves nothing.
  void finish(const ProcessTable& table, Watched& process, const std::optional<Outcome>& outcome);

  // What there is so far of a process that goes on after a fault.
  void snapshot(Watched& process);

  [[nodiscard]] std::vector<Report> parts() const;

 private:
  ProcessEvidence gather(const Watched& process, const std::optional<Outcome>& outcome,
                         std::string& recording) const;
  void keep(Watched& process, ProcessEvidence seen, const std::string& recording,
            const std::vector<fs::path>& checks);
  void count(const ProcessEvidence& seen);
  void stay_within_limits(const fs::path& folder);
  void add_gap(const Gap& gap);

  fs::path folder_;
  Job& job_;
  std::uint64_t limit_bytes_;
  bool borrow_;
  std::map<fs::path, Report> parts_;
};

}  // namespace gpudiag
