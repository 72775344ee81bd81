#include "collect/child/supervisor.h"
#include "collect/child/inherited_descriptors.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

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
  if (!child.may_dump) prctl(PR_SET_PDEATHSIG, SIGKILL);  // A process that writes a dump is never killed.
  if (getppid() != parent) return false;
  const rlimit no_host_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_host_core);
  for (const int number : kInterruptions) static_cast<void>(std::signal(number, SIG_DFL));
  const sigset_t none{};
  sigprocmask(SIG_SETMASK, &none, nullptr);
  constexpr int kWrite = O_WRONLY | O_CREAT | O_TRUNC;
  const bool has_input = child.input >= 0 ? dup2(child.input, STDIN_FILENO) == STDIN_FILENO
                                          : redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
  if (!has_input || !redirect(STDOUT_FILENO, child.output_file.c_str(), kWrite) ||
      !redirect(STDERR_FILENO, child.error_file.c_str(), kWrite)) {
    return false;
  }
  close_descriptors_at_exec_from(STDERR_FILENO + 1);
  return child.working_folder.empty() || chdir(child.working_folder.c_str()) == 0;
}

Result<pid_t> start(const Child& child) {
  const pid_t parent = getpid();
  const auto [pid, error] = spawn(child.command, child.environment, [&] { return prepare(child, parent); });
  if (error) return file_error("run", child.command[0], error);
  return pid;
}

// Leaves the child unreaped, so that its pid still names its process group and no other.
bool has_ended(pid_t pid) {
  siginfo_t info{};
  waitid(P_PID, static_cast<id_t>(pid), &info, WEXITED | WNOHANG | WNOWAIT);
  return info.si_pid == pid;
}

bool ends_within(pid_t pid, std::chrono::milliseconds limit) {
  return comes_true(limit, [&] { return has_ended(pid); });
}

struct Running {
  const Child* child;
  pid_t pid;
  Outcome* outcome;
  bool by_itself = false;
  bool is_late = false;  // A companion that did not end in its time.
};

void end_children(const std::vector<Running>& all) {
  std::vector<Running> left = all;
  std::erase_if(left, [](const Running& each) { return each.by_itself; });
  if (left.empty()) return;
  const auto is_dumping = [](const Running& each) { return each.child->look && each.child->look(); };
  const auto send = [&](int number) {
    for (const Running& each : left) {
      kill(-each.pid, number);
      kill(each.pid, number);  // It may have left its group.
    }
  };
  const auto have_ended = [&] {
    std::erase_if(left, [](const Running& each) { return has_ended(each.pid); });
    return left.empty();
  };
  const auto grace_of = [](const Running& each) { return each.child->grace; };
  end_processes({.dump_is_growing = [&] { return std::ranges::any_of(left, is_dumping); },
                 .send = send,
                 .have_ended = have_ended,
                 .grace = grace_of(std::ranges::max(left, {}, grace_of))});
}

void dismiss_companions(std::vector<Running>& all) {
  for (const Running& each : all) {
    if (!each.by_itself) kill(each.pid, SIGTERM);
  }
  const Clock::time_point began = Clock::now();
  for (Running& each : all) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(began + each.child->deadline - Clock::now());
    each.is_late =
        !comes_true(left, [&] { return each.by_itself || interruption != 0 || has_ended(each.pid); });
  }
}

void reap(const Running& each) {
  Outcome& outcome = *each.outcome;
  const bool overran = !each.by_itself && (!each.child->companion || each.is_late);
  if (overran) outcome.ending = interruption != 0 ? Outcome::Ending::interrupted : Outcome::Ending::timed_out;
  if (!has_ended(each.pid)) {
    outcome.abandoned_pid = each.pid;
    return;
  }
  kill(-each.pid, SIGKILL);
  int status = 0;
  waitpid(each.pid, &status, 0);
  const Outcome reaped = outcome_of(status);
  outcome.exit_status = reaped.exit_status;
  outcome.signal = reaped.signal;
  // A scheduler that cancels a job signals all its processes at once.
  if (!overran && reaped.signal)
    outcome.ending = interruption != 0 ? Outcome::Ending::interrupted : reaped.ending;
}

std::vector<Running> start_all(const std::vector<Child>& children, std::vector<Outcome>& outcomes) {
  std::vector<Running> all;
  for (std::size_t i = 0; i < children.size(); ++i) {
    const Result<pid_t> pid = start(children[i]);
    if (pid) all.push_back({&children[i], *pid, &outcomes[i]});
    if (!pid) outcomes[i] = {.ending = Outcome::Ending::not_started, .start_error = pid.error().message};
  }
  return all;
}

}  // namespace

std::vector<Outcome> supervise_during(const std::vector<Child>& companions,
                                      const std::function<void()>& work) {
  std::vector<Outcome> outcomes(companions.size());
  std::vector<Running> all = start_all(companions, outcomes);
  work();
  dismiss_companions(all);
  end_children(all);
  for (const Running& each : all) reap(each);
  return outcomes;
}

std::vector<Outcome> supervise_all(const std::vector<Child>& children) {
  const Clock::time_point began = Clock::now();
  std::vector<Outcome> outcomes(children.size());
  std::vector<Running> all = start_all(children, outcomes);
  std::chrono::milliseconds deadline{};
  for (const Child& child : children) deadline = std::max(deadline, child.deadline);
  comes_true(deadline, [&] {
    for (Running& each : all) {
      if (each.by_itself) continue;
      if (each.child->look) each.child->look();
      each.by_itself = has_ended(each.pid);
      each.outcome->seconds = seconds_since(began);
    }
    return interruption != 0 || std::ranges::all_of(all, [](const Running& each) {
             return each.by_itself || each.child->companion;
           });
  });
  if (std::ranges::all_of(all, [](const Running& each) { return each.by_itself || each.child->companion; }))
    dismiss_companions(all);
  end_children(all);
  for (const Running& each : all) reap(each);
  return outcomes;
}

Outcome supervise(const Child& child) { return supervise_all({child}).at(0); }

double seconds_since(Clock::time_point time) {
  return std::round(std::chrono::duration<double, std::milli>(Clock::now() - time).count()) / 1000;
}

BackgroundChild::BackgroundChild(const Child& child) : pid_(start(child)) {}

// NOLINTNEXTLINE(bugprone-exception-escape): `*` throws only for an error, which is ruled out first.
BackgroundChild::~BackgroundChild() {
  if (!pid_) return;
  kill(*pid_, SIGKILL);
  // The driver may take long to let a process go, and nothing here needs to wait for that.
  if (ends_within(*pid_, std::chrono::milliseconds(4))) waitpid(*pid_, nullptr, 0);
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
