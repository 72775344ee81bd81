// The one way to watch a program, for `exec`, `run` and `check` alike. Whoever starts the program gives it
// `environment`, and calls `look` until it has ended.
#pragma once

#include "base/descriptor.h"
#include "base/scratch_folder.h"
#include "collect/watch/held_visits.h"

namespace gpudiag {

struct WatchOptions {
  Observation observation;  // Without its folders.
  Keeping keeping;
  ProcessTable::Count count = ProcessTable::Count::any;
};

class Watch {
 public:
  // Evidence goes to `folder`, which is absolute. What is seen of the program is counted into `job`.
  static Result<std::unique_ptr<Watch>> start(const fs::path& folder, Job& job, WatchOptions options);

  Watch(const fs::path& folder, ScratchFolder live, Job& job, WatchOptions options);

  [[nodiscard]] EnvironmentChanges environment() const { return observed_environment(observation_); }
  [[nodiscard]] fs::path live_folder() const { return live_.path(); }

  // Readable when a process has left a file.
  [[nodiscard]] int descriptor() const { return changes_.get(); }

  // Takes in what has happened. Returns whether a dump is growing.
  bool look();

  // Collects a process for the last time, and forgets it.
  void finish(Watched& process, const std::optional<Outcome>& outcome);

  // A copy of the list, since `finish` changes it.
  std::vector<Watched*> processes();

  ProcessTable& table() { return table_; }
  Collector& collector() { return collector_; }
  HeldVisits& visits() { return visits_; }

  // Once all is collected.
  void remove_incoming() const;

 private:
  ScratchFolder live_;
  Job& job_;
  Observation observation_;
  ProcessTable table_;
  Collector collector_;
  HeldVisits visits_;
  Descriptor changes_;
};

}  // namespace gpudiag
