// The user's program. It keeps gpudiag's files, terminal and process group, and gets its signals.
#pragma once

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

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] bool interrupted() const { return ctrl_c_ && outcome_ && outcome_->signal == SIGINT; }

 private:
  sigset_t mask_before_{};
  Descriptor signals_;
  GroupWitness group_;
  std::vector<int> held_;
  bool ctrl_c_ = false;
  pid_t pid_ = -1;
  Clock::time_point began_;
  std::optional<Outcome> outcome_;
};

// False for a zombie too.
bool is_running(pid_t pid);

}  // namespace gpudiag
