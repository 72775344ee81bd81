#include "supervisor/supervisor.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <cmath>
#include <thread>

#include "base/descriptor.h"

namespace gpudiag {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::array kInterruptions = {SIGINT, SIGTERM, SIGHUP};
volatile std::sig_atomic_t interruption = 0;

std::vector<std::string> changed_environment(const EnvironmentChanges& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!changes.contains(text.substr(0, text.find('=')))) entries.push_back(text);
  }
  for (const auto& [name, value] : changes) {
    if (value) entries.push_back(name + "=" + *value);
  }
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

bool redirect(int target, const char* path, int flags) {
  const int file = open(path, flags, 0600);
  return file == target || (file >= 0 && dup2(file, target) == target && close(file) == 0);
}

// Runs between fork and exec. Returns only on failure, with errno set.
void become(const Child& child, pid_t parent, char** arguments, char** environment) {
  setpgid(0, 0);  // Ctrl-C then reaches gpudiag alone, which ends the child by its one policy.
  if (child.dump_file.empty())
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // A process that writes a dump is never killed.
  if (getppid() != parent) return;
  const rlimit no_host_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_host_core);
  for (const int number : kInterruptions) static_cast<void>(std::signal(number, SIG_DFL));
  constexpr int kWrite = O_WRONLY | O_CREAT | O_TRUNC;
  if (!redirect(STDIN_FILENO, "/dev/null", O_RDONLY) ||
      !redirect(STDOUT_FILENO, child.output_file.c_str(), kWrite) ||
      !redirect(STDERR_FILENO, child.error_file.c_str(), kWrite)) {
    return;
  }
  if (!child.working_folder.empty() && chdir(child.working_folder.c_str()) != 0) return;
  close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
  execve(arguments[0], arguments, environment);
}

Result<pid_t> start(const Child& child) {
  std::vector<std::string> command = child.command;
  std::vector<std::string> environment = changed_environment(child.environment);
  std::vector<char*> argument_pointers = pointers_to(command);
  std::vector<char*> environment_pointers = pointers_to(environment);

  // An inherited SIG_IGN would have the kernel discard the child's status.
  static_cast<void>(std::signal(SIGCHLD, SIG_DFL));
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return file_error("run", command[0]);
  const Descriptor from_child(ends[0]);
  Descriptor to_parent(ends[1]);

  const pid_t parent = getpid();
  const pid_t pid = fork();
  if (pid < 0) return file_error("run", command[0]);
  if (pid == 0) {
    become(child, parent, argument_pointers.data(), environment_pointers.data());
    const int error = errno;
    _exit(write(to_parent.get(), &error, sizeof error) < 0 ? 126 : 127);
  }

  to_parent = Descriptor();
  int error = 0;
  if (read(from_child.get(), &error, sizeof error) <= 0) return pid;  // Closed by a successful exec.
  waitpid(pid, nullptr, 0);
  return file_error("run", command[0], {error, std::generic_category()});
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
  outcome.seconds =
      std::round(std::chrono::duration<double, std::milli>(Clock::now() - began).count()) / 1000;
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
  if (WIFEXITED(status)) {
    outcome.exit_status = WEXITSTATUS(status);
  } else {
    outcome.signal = WTERMSIG(status);
    // A scheduler that cancels a job signals all its processes at once.
    if (by_itself)
      outcome.ending = interruption != 0 ? Outcome::Ending::interrupted : Outcome::Ending::signalled;
  }
  return outcome;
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
