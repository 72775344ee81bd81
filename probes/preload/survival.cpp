#include "preload/survival.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>

#include "contract/recording_format.h"
#include "preload/context_ending.h"
#include "preload/crash_net.h"
#include "preload/dump_error.h"
#include "preload/variables.h"
#include "preload/waiting.h"

namespace gpudiag::preload {
namespace {

using live::AbortReason;
using namespace std::chrono_literals;

// It waits for room on the GPU, which a kernel that never ends may keep.
constexpr auto kLongestEnding = 10s;
// The driver returns a second exception's error before it has dealt with it, and must not be torn down
// meanwhile.
constexpr auto kDriverSettles = 250ms;
constexpr auto kLongestDump = 2min;

}  // namespace

Survival::Survival(std::string folder, std::string dump_path, std::chrono::milliseconds longest_hold)
    : folder_(std::move(folder)),
      dump_path_(std::move(dump_path)),
      longest_stop_(kLongestDump + longest_hold) {
  const char* flags = std::getenv("CUDA_COREDUMP_GENERATION_FLAGS");
  std::array<int, 2> ends{};
  if (dump_path_.empty() || flags == nullptr || pipe2(ends.data(), O_CLOEXEC) != 0) return;
  flags_ = flags;
  flags_ += ",skip_abort";
  outlet_ = Descriptor(ends[0]);
  const Descriptor first_inlet(ends[1]);
  fchmod(outlet_.get(), 0666);  // A server may change its user. Only this process can reach the path.
  pipe_path_ = "/proc/self/fd/" + std::to_string(outlet_.get());
  inlet_ = Descriptor(open(pipe_path_.c_str(), O_WRONLY | O_CLOEXEC));  // As the driver will.
  struct stat status{};
  const auto work = [](void* survival) -> void* {
    static_cast<Survival*>(survival)->watch();
    return nullptr;
  };
  if (!inlet_ || fstat(outlet_.get(), &status) != 0 || !start_thread(work, this)) return;
  pipe_inode_ = status.st_ino;
  override_dump_settings(flags_.c_str(), pipe_path_.c_str());
}

bool Survival::confirm() {
  override_dump_settings(nullptr, nullptr);
  return armed_ = dump_settings_were_read();
}

void Survival::watch() {
  const auto end = [](void* data) -> void* {
    auto& survival = *static_cast<Survival*>(data);
    std::unique_lock guard(survival.lock_);
    std::vector<CUcontext> contexts = survival.contexts_;
    guard.unlock();
    survival.ending_ = end_contexts(std::move(contexts)) ? Ending::kDone : Ending::kFailed;
    return nullptr;
  };
  for (bool first = true;; first = false) {
    pollfd source{outlet_.get(), POLLIN, 0};
    while (poll(&source, 1, -1) < 0) {
    }
    if ((source.revents & POLLIN) == 0) return;  // The program has closed our descriptors, and CUDA's.
    stage_ = Stage::kDumping;
    ending_ = Ending::kUnderWay;
    inlet_ = Descriptor();
    const bool may_live = communicator_started() == AbortReason::kNone;
    if (may_live && !start_thread(end, this)) ending_ = Ending::kFailed;
    const std::optional<int> error = error_in_dump(save_dump(first));
    if (first) spread_crash_net(folder_.c_str());
    stage_ = Stage::kSaved;
    comes_true(longest_stop_, [&] { return !is_stopped_; });
    if (!may_live) abort_for(communicator_started());
    if (!error) abort_for(AbortReason::kNone);  // It was asked for, of a process that hangs.
    if (!comes_true(kLongestEnding, [&] { return ending_ != Ending::kUnderWay; }) || ending_ != Ending::kDone)
      abort_for(AbortReason::kContextLived);
    comes_true(kDriverSettles, [] { return false; });
    error_ = static_cast<CUresult>(*error);
    inlet_ = Descriptor(open(pipe_path_.c_str(), O_WRONLY | O_CLOEXEC));
    if (first) live::leave_marker(folder_.c_str(), *error, live::kSurvived);
    stage_ = Stage::kEnded;
  }
}

// A file that cannot be written costs only the dump.
std::string Survival::save_dump(bool to_the_file) {
  const Descriptor file(to_the_file ? open(dump_path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1);
  std::string dump;
  std::string block(std::size_t{1} << 16U, '\0');
  bool writing = static_cast<bool>(file);
  for (ssize_t count = 0; (count = read(outlet_.get(), block.data(), block.size())) > 0;) {
    dump.append(block, 0, static_cast<std::size_t>(count));
    writing = writing && write(file.get(), block.data(), static_cast<std::size_t>(count)) == count;
  }
  return dump;
}

void Survival::wait_until_ended() const {
  if (!comes_true(longest_stop_, [&] { return stage_ == Stage::kEnded; }))
    abort_for(AbortReason::kContextLived);
}

CUresult Survival::after_call(CUresult result, bool was_ended, bool needs_a_context) {
  wait_until_ended();
  const CUresult error = error_;
  // A call that overlapped the dump may have seen work finish that ran on past the fault.
  const bool is_untrue = format::is_sticky(result) || (!was_ended && needs_a_context);
  return is_untrue && error != CUDA_SUCCESS ? error : result;
}

void Survival::context_made(CUcontext context) {
  const std::scoped_lock guard(lock_);
  contexts_.push_back(context);
}

void Survival::context_gone(CUcontext context) {
  const std::scoped_lock guard(lock_);
  std::erase(contexts_, context);
}

bool Survival::is_the_pipe(const struct stat& file) const {
  return armed_ && S_ISFIFO(file.st_mode) && file.st_ino == pipe_inode_;
}

bool Survival::close_dump(const std::function<void()>& close, const std::function<void()>& while_stopped) {
  is_stopped_ = true;
  close();
  // The watcher leaves the quiet stage before it empties the pipe.
  pollfd source{outlet_.get(), POLLIN, 0};
  const bool was_written = poll(&source, 1, 0) > 0 || stage_ != Stage::kQuiet;
  if (was_written) {
    comes_true(kLongestDump, [&] { return stage_ >= Stage::kSaved; });
    while_stopped();
    if (communicator_started() != AbortReason::kNone) abort_for(communicator_started());
  }
  is_stopped_ = false;
  return was_written;
}

void Survival::settle() const {
  if (stage_ != Stage::kQuiet) wait_until_ended();
}

void Survival::abort_for(AbortReason reason) const {
  if (reason != AbortReason::kNone)
    live::leave_marker(folder_.c_str(), static_cast<int>(reason), live::kAborts);
  std::abort();  // As the driver does, so a handler that prints stacks still runs.
}

void end_by_abort() {
  static_cast<void>(std::signal(SIGABRT, SIG_DFL));
  std::abort();
}

}  // namespace gpudiag::preload
