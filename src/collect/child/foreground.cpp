#include "collect/child/foreground.h"

#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "collect/child/process_tree.h"

namespace gpudiag {
namespace {

constexpr std::array kRelayed = {SIGHUP,   SIGINT,  SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,   SIGALRM, SIGURG,
                                 SIGWINCH, SIGXCPU, SIGABRT, SIGPWR,  SIGCONT, SIGVTALRM, SIGPROF, SIGIO};
constexpr auto kSameSending =
    std::chrono::milliseconds(10);  // For a signal to reach every process of a group.

}  // namespace

Foreground::Foreground() {
  sigset_t taken{};
  for (const int number : kRelayed) sigaddset(&taken, number);
  for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) sigaddset(&taken, number);
  sigaddset(&taken, SIGCHLD);
  sigprocmask(SIG_BLOCK, &taken, &mask_before_);
  signals_ = Descriptor(signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK));
  // These stay blocked: a closed standard error or a small file limit must not cost the program's status.
  sigset_t own{};
  sigaddset(&own, SIGPIPE);
  sigaddset(&own, SIGXFSZ);
  sigprocmask(SIG_BLOCK, &own, nullptr);
}

std::error_code Foreground::start(const std::vector<std::string>& command,
                                  const EnvironmentChanges& environment,
                                  const std::function<bool()>& prepare) {
  began_ = Clock::now();
  if (getpid() == 1) helpers_ = own_children();
  const auto [pid, error] = spawn(command, environment, [&] {
    return prepare() && sigprocmask(SIG_SETMASK, &mask_before_, nullptr) == 0;
  });
  pid_ = pid;
  if (!error) group_.take_signals();  // After the program, which is to inherit how SIGCHLD was handled.
  return error;
}

void Foreground::relay_signals(bool hold) {
  std::vector<int> arrived;
  bool any = false;
  for (signalfd_siginfo info{}; read(signals_.get(), &info, sizeof info) == sizeof info;) {
    const auto number = static_cast<int>(info.ssi_signo);
    // A terminal signals the whole process group, so the program has its own copy. Only a hang-up goes to
    // the session's leader alone.
    const bool from_terminal =
        info.ssi_code == SI_KERNEL && number != SIGALRM && (number != SIGHUP || getsid(0) != getpid());
    ctrl_c_ |= from_terminal && number == SIGINT;
    const bool from_program = info.ssi_code == SI_USER && std::cmp_equal(info.ssi_pid, pid_);
    if (number != SIGCHLD && !from_terminal && !from_program) arrived.push_back(number);
    any |= number != SIGCHLD;
    asked_to_end_ |= number == SIGTERM || (outcome_ && (number == SIGINT || number == SIGHUP));
    if (number == SIGCHLD && getpid() == 1) reap_orphans();
  }
  if (any && !outcome_) {
    std::this_thread::sleep_for(kSameSending);
    const std::uint64_t to_all = group_.take_signals();
    const bool in_our_group = getpgid(pid_) == getpgrp();
    std::ranges::copy_if(arrived, std::back_inserter(held_),
                         [&](int number) { return !in_our_group || (to_all >> (number - 1) & 1U) == 0; });
  }
  if (hold || outcome_) return;
  for (const int number : std::exchange(held_, {})) kill(pid_, number);
}

void Foreground::reap_orphans() const {
  for (const pid_t child : own_children()) {
    if (child != pid_ && std::ranges::count(helpers_, child) == 0) waitpid(child, nullptr, WNOHANG);
  }
}

bool Foreground::is_asked_to_end() {
  relay_signals(true);
  return asked_to_end_;
}

const std::optional<Outcome>& Foreground::outcome() {
  if (int status = 0; !outcome_ && waitpid(pid_, &status, WNOHANG) == pid_) {
    outcome_ = outcome_of(status);
    outcome_->seconds = seconds_since(began_);
  }
  return outcome_;
}

void Foreground::end_as_hung(const std::string& mark, const std::function<bool()>& dump_is_growing) {
  std::vector<pid_t> family;
  if (!outcome()) family.push_back(pid_);
  family = with_descendants(family, mark);
  const auto send = [&](int number) {
    family = with_descendants(family, mark);
    for (const pid_t pid : family) kill(pid, number);
  };
  const auto have_ended = [&] {
    std::erase_if(family, std::not_fn(is_running));
    return family.empty();
  };
  end_processes({dump_is_growing, send, have_ended});
  static_cast<void>(outcome());
  outcome_ = {.ending = Outcome::Ending::timed_out, .seconds = seconds_since(began_)};
  if (!family.empty()) outcome_->abandoned_pid = family[0];
}

}  // namespace gpudiag
