#include "preload/tap.h"

#include <cupti.h>

#include <cerrno>

#include "preload/active_tap.h"
#include "preload/c_library.h"
#include "preload/variables.h"

namespace gpudiag::preload {
namespace {

using recorder::DriverCall;
using PassOn = Tap::PassOn;

// A forked child keeps this pointer, or LeakSanitizer would fail it for a leak that is ours.
[[gnu::used]] constinit Tap* made_tap = nullptr;

void mark_before_start(const char* kind) {
  const int saved_errno = errno;
  const char* folder = std::getenv(live::kFolderVariable);
  if (folder != nullptr && active_tap == nullptr) live::leave_marker(folder, 0, kind);
  errno = saved_errno;
}

void note_full_fifo(int lines) {
  if (const Tap* tap = active_tap) tap->mark(lines, live::kFifoFull);
}

void note_exit(int status, void* /*unused*/) {
  if (Tap* tap = active_tap) tap->exiting(status);
}

void note_profiler() {
  on_profiler(nullptr);
  if (Tap* tap = active_tap) tap->profiler_started();
}

void abort_if_owed(int /*status*/, void* /*unused*/) {
  if (const Tap* tap = active_tap; tap == nullptr || !tap->owes_an_abort()) return;
  static_cast<void>(std::fflush(nullptr));
  end_by_abort();
}

// Registered before the program starts, it runs after all its handlers and its libraries' destructors.
[[gnu::constructor]] void stand_last_at_exit() { call_at_exit(abort_if_owed); }

// CUDA does not work in a forked child, which has no ring, and may have inherited locks that were held.
void leave_forked_child() {
  const Tap* tap = active_tap.exchange(nullptr);
  if (tap != nullptr && tap->survival() != nullptr) tap->survival()->in_forked_child();
}

void start() {
  const char* folder = std::getenv(live::kFolderVariable);
  if (folder == nullptr) return;
  try {
    active_tap = made_tap = new Tap(folder, note_full_fifo);
  } catch (const std::exception&) {
    live::leave_marker(folder, ENOMEM, live::kRefused);
  }
  call_in_forked_child(leave_forked_child);
  on_profiler(note_profiler);
  if (std::getenv("CUDA_INJECTION64_PATH") != nullptr) note_profiler();
  call_at_exit(note_exit);
}

}  // namespace

[[gnu::hot]] CUresult intercept(DriverCall call, const PassOn& pass_on) {
  if (inside_tap) return pass_on();
  const InsideTap inside;
  if (call.callback_id == CUPTI_DRIVER_TRACE_CBID_cuDriverGetVersion) mark_before_start(live::kAsked);
  if (call.callback_id == CUPTI_DRIVER_TRACE_CBID_cuInit) {
    [[maybe_unused]] static const bool started = (start(), true);
  }
  Tap* tap = active_tap;
  return tap != nullptr ? tap->intercept(call, pass_on) : pass_on();
}

CUresult look_at_result(const char* name, const PassOn& pass_on) {
  Tap* tap = active_tap;
  if (inside_tap || tap == nullptr) return pass_on();
  const InsideTap inside;
  DriverCall call{.name = name};
  return tap->look_at_result(call, pass_on);
}

[[gnu::hot]] recorder::Listener* recording_listener() {
  const Tap* tap = active_tap;
  if (tap == nullptr) return nullptr;
  if (recorder::Listener* own = tap->listener()) return own;
  // A static with a guard could wait for a thread that waits for the loader's lock.
  static constinit std::atomic<recorder::GetListener> of_the_trace_tap = nullptr;
  static constinit std::atomic<bool> has_looked = false;
  if (!has_looked) {
    of_the_trace_tap = recorder::find_listener();
    has_looked = true;
  }
  const recorder::GetListener get = of_the_trace_tap;
  return get != nullptr ? get() : nullptr;
}

std::uint64_t guarded_room(std::uint64_t address) {
  const Tap* tap = active_tap;
  CUdeviceptr base = 0;
  std::size_t bytes = 0;
  const bool is_guarded =
      tap != nullptr && tap->guard() != nullptr && tap->guard()->range_of(address, &base, &bytes);
  return is_guarded ? base + bytes - address : 0;
}

void driver_wanted() { mark_before_start(live::kWanted); }

void assert_failed(std::string_view line) {
  if (Tap* tap = active_tap) tap->assert_failed(line);
}

void cublas_refused(const char* routine, int parameter) {
  if (Tap* tap = active_tap) tap->cublas_refused(routine, parameter);
}

void close_file(std::FILE* file, const std::function<void()>& close) {
  Tap* tap = active_tap;
  tap != nullptr ? tap->close_file(file, close) : close();
}

}  // namespace gpudiag::preload

extern "C" __attribute__((visibility("default"))) gpudiag::recorder::Listener* gpudiag_listener() {
  const auto* tap = gpudiag::preload::active_tap.load();
  return tap != nullptr ? tap->listener() : nullptr;
}

// The workers of Python's multiprocessing end this way, past `on_exit`.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" __attribute__((visibility("default"))) void _exit(int status) {
  using namespace gpudiag::preload;
  note_exit(status, nullptr);
  if (const Tap* tap = active_tap; tap != nullptr && tap->owes_an_abort()) end_by_abort();
  _Exit(status);
}

// AddressSanitizer refuses to start behind a preloaded library, and a script may have replaced ASAN_OPTIONS.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" __attribute__((visibility("default"))) const char* __asan_default_options() {
  return "verify_asan_link_order=0";
}
