// The user's program. It keeps gpudiag's files, terminal and process group, and gets its signals.
#pragma once

#include <algorithm>
#include <csignal>
#include <optional>
#include <vector>

#include "base/descriptor.h"
#include "collect/child/group_witness.h"
#include "collect/child/supervisor.h"

namespace gpudiag {

class Foreground {
 public:
  // From here on, signals only wait for `relay_signals`, so that none of them costs the report.
  Foreground();

  // `prepare` runs in the program's process, before the program does.
  std::error_code start(const std::vector<std::string>& command, const EnvironmentChanges& environment,
                        const std::function<bool()>& prepare);

  // Readable when a signal has come, the program's end included.
  [[nodiscard]] int descriptor() const { return signals_.get(); }

  // With `hold`, they are kept for a later call.
  void relay_signals(bool hold);

  // Empty while it is running.
  const std::optional<Outcome>& outcome();

  // Ends the program and all its descendants, as ending.h says. Orphans are known by `mark`, an entry of
  // the environment that they inherited.
  void end_as_hung(const std::string& mark, const std::function<bool()>& dump_is_growing);

  // As process 1, gpudiag inherits the job's orphans, and reaps every child but its own helpers.
  void spare(pid_t helper) { helpers_.push_back(helper); }

  // SIGTERM has come at any time, or SIGINT or SIGHUP since the program's end.
  [[nodiscard]] bool is_asked_to_end();

  // A signal that ends a job is being held for the program.
  [[nodiscard]] bool holds_an_ending() const { return std::ranges::count(held_, SIGTERM) != 0; }

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] bool interrupted() const { return ctrl_c_ && outcome_ && outcome_->signal == SIGINT; }

 private:
  void reap_orphans() const;

  sigset_t mask_before_{};
  Descriptor signals_;
  GroupWitness group_;
  std::vector<int> held_;
  std::vector<pid_t> helpers_;
  bool ctrl_c_ = false;
  bool asked_to_end_ = false;
  pid_t pid_ = -1;
  Clock::time_point began_;
  std::optional<Outcome> outcome_;
};

}  // namespace gpudiag
