// Runs a child process under a deadline. Whatever touches a GPU driver runs this way.
#pragma once

#include <array>
#include <chrono>
#include <csignal>

#include <string>
#include <vector>

#include "base/files.h"
#include "collect/child/ending.h"
#include "collect/child/spawn.h"
#include "gpudiag/basics.h"

namespace gpudiag {

struct Child {
  std::vector<std::string> command;  // The program's path, then its arguments.
  EnvironmentChanges environment;
  fs::path output_file;  // The child holds none of the caller's pipes, so it can be abandoned.
  fs::path error_file;
  fs::path working_folder;  // Empty keeps the caller's.
  // Called all the while that it runs. It returns whether a dump is growing.
  std::function<bool()> look;
  bool may_dump = false;
  std::chrono::milliseconds deadline{};
  std::chrono::milliseconds grace = std::chrono::seconds(2);  // After each of SIGTERM and SIGKILL.
  bool companion =
      false;  // It runs for as long as the others do, and then gets SIGTERM. Its deadline counts from then.
  int input = -1;  // A descriptor for its standard input, which is otherwise empty.
};

// At the deadline or an interruption it is ended, as ending.h says. However it ends, nothing killable of its
// process group is left.
Outcome supervise(const Child& child);

// The same for several at once. Those that overrun are ended together, so they cost one deadline in all.
std::vector<Outcome> supervise_all(const std::vector<Child>& children);

// Children that are all companions of `work`, which may supervise others.
std::vector<Outcome> supervise_during(const std::vector<Child>& companions,
                                      const std::function<void()>& work);

// To the millisecond.
double seconds_since(Clock::time_point time);

// A child with no deadline, which runs until this is destroyed.
class BackgroundChild {
 public:
  explicit BackgroundChild(const Child& child);
  BackgroundChild(const BackgroundChild&) = delete;
  BackgroundChild& operator=(const BackgroundChild&) = delete;
  ~BackgroundChild();

  [[nodiscard]] pid_t pid() const { return pid_ ? *pid_ : -1; }

 private:
  Result<pid_t> pid_;
};

// While one exists, SIGINT, SIGTERM and SIGHUP end the supervised child instead of gpudiag.
class InterruptionScope {
 public:
  InterruptionScope();
  InterruptionScope(const InterruptionScope&) = delete;
  InterruptionScope& operator=(const InterruptionScope&) = delete;
  ~InterruptionScope();

  [[nodiscard]] static bool interrupted();

 private:
  std::array<struct sigaction, 3> before_{};
};

}  // namespace gpudiag
