#include "supervisor/supervisor.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <thread>

namespace gpudiag {
namespace {

constexpr std::array kInterruptions = {SIGINT, SIGTERM, SIGHUP};
volatile std::sig_atomic_t interruption = 0;

bool redirect(int target, const char* path, int flags) {
  const int file = open(path, flags, 0600);
  return file == target || (file >= 0 && dup2(file, target) == target && close(file) == 0);
}

// Runs between fork and exec.
bool prepare(const Child& child, pid_t parent) {
  setpgid(0, 0);  // Ctrl-C then reaches gpudiag alone, which ends the child by its one policy.
  if (child.dump_file.empty())
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // A process that writes a dump is never killed.
  if (getppid() != parent) return false;
  const rlimit no_host_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_host_core);
  for (const int number : kInterruptions) static_cast<void>(std::signal(number, SIG_DFL));
  const sigset_t none{};
  sigprocmask(SIG_SETMASK, &none, nullptr);
  constexpr int kWrite = O_WRONLY | O_CREAT | O_TRUNC;
  if (!redirect(STDIN_FILENO, "/dev/null", O_RDONLY) ||
      !redirect(STDOUT_FILENO, child.output_file.c_str(), kWrite) ||
      !redirect(STDERR_FILENO, child.error_file.c_str(), kWrite)) {
    return false;
  }
  close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
  return child.working_folder.empty() || chdir(child.working_folder.c_str()) == 0;
}

Result<pid_t> start(const Child& child) {
  const pid_t parent = getpid();
  const auto [pid, error] = spawn(child.command, child.environment, [&] { return prepare(child, parent); });
  if (error) return file_error("run", child.command[0], error);
  return pid;
}

// Leaves the child unreaped, so that its pid still names its process group and no other.
bool ends_within(pid_t pid, std::chrono::milliseconds limit, bool interruptible) {
  const Clock::time_point deadline = Clock::now() + limit;
  for (;;) {
    siginfo_t info{};
    waitid(P_PID, static_cast<id_t>(pid), &info, WEXITED | WNOHANG | WNOWAIT);
    if (info.si_pid == pid) return true;
    if (Clock::now() >= deadline || (interruptible && interruption != 0)) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

bool finishes_its_dump(pid_t pid, const Child& child) {
  const Clock::time_point limit = Clock::now() + std::chrono::minutes(1);
  std::error_code absent;
  for (std::optional<std::uintmax_t> before; Clock::now() < limit;) {
    const std::uintmax_t size = fs::file_size(child.dump_file, absent);
    if (absent || std::exchange(before, size) == size) return false;
    if (ends_within(pid, child.grace, false)) return true;
  }
  return false;
}

bool end_child(pid_t pid, const Child& child) {
  const auto ends_by = [&](int number) {
    kill(-pid, number);
    kill(pid, number);  // It may have left its group.
    return ends_within(pid, child.grace, false);
  };
  return finishes_its_dump(pid, child) || ends_by(SIGTERM) || ends_by(SIGKILL);
}

}  // namespace

Outcome supervise(const Child& child) {
  const Clock::time_point began = Clock::now();
  const Result<pid_t> pid = start(child);
  if (!pid) return {.ending = Outcome::Ending::not_started, .start_error = pid.error().message};

  Outcome outcome;
  const bool by_itself = ends_within(*pid, child.deadline, true);
  outcome.seconds = seconds_since(began);
  if (!by_itself) {
    outcome.ending = interruption != 0 ? Outcome::Ending::interrupted : Outcome::Ending::timed_out;
    if (!end_child(*pid, child)) {
      outcome.abandoned_pid = *pid;
      return outcome;
    }
  }

  kill(-*pid, SIGKILL);
  int status = 0;
  waitpid(*pid, &status, 0);
  const Outcome reaped = outcome_of(status);
  outcome.exit_status = reaped.exit_status;
  outcome.signal = reaped.signal;
  // A scheduler that cancels a job signals all its processes at once.
  if (by_itself && reaped.signal)
    outcome.ending = interruption != 0 ? Outcome::Ending::interrupted : reaped.ending;
  return outcome;
}

double seconds_since(Clock::time_point time) {
  return std::round(std::chrono::duration<double, std::milli>(Clock::now() - time).count()) / 1000;
}

BackgroundChild::BackgroundChild(const Child& child) : pid_(start(child)) {}

BackgroundChild::~BackgroundChild() {
  if (!pid_) return;
  kill(*pid_, SIGKILL);
  // The driver may take long to let a process go, and nothing here needs to wait for that.
  if (ends_within(*pid_, std::chrono::milliseconds(4), false)) waitpid(*pid_, nullptr, 0);
}

InterruptionScope::InterruptionScope() {
  interruption = 0;
  struct sigaction action{};
  action.sa_handler = [](int number) { interruption = number; };
  action.sa_flags = SA_RESTART;
  for (std::size_t i = 0; i < kInterruptions.size(); ++i) {
    sigaction(kInterruptions[i], nullptr, &before_[i]);
    const bool under_nohup = kInterruptions[i] == SIGHUP && before_[i].sa_handler == SIG_IGN;
    if (!under_nohup) sigaction(kInterruptions[i], &action, nullptr);
  }
}

InterruptionScope::~InterruptionScope() {
  for (std::size_t i = 0; i < kInterruptions.size(); ++i) sigaction(kInterruptions[i], &before_[i], nullptr);
  interruption = 0;
}

bool InterruptionScope::interrupted() { return interruption != 0; }

}  // namespace gpudiag
