#include "preload/tap.h"

#include <cupti.h>

#include <cerrno>
#include <map>
#include <utility>

#include "contract/launcher.h"
#include "contract/live_folder.h"
#include "preload/c_library.h"
#include "preload/cublas_products.h"
#include "preload/guard.h"
#include "preload/loader.h"
#include "preload/printf_watch.h"
#include "preload/survival.h"
#include "preload/variables.h"

namespace gpudiag::preload {
namespace {

using recorder::as;
using recorder::DriverCall;
using PassOn = std::function<CUresult()>;

#define FIND(function) GPUDIAG_DRIVER_FUNCTION(driver_symbol, function)

void note_full_fifo(int lines);

// These succeed whatever has become of a context.
bool needs_a_context(const DriverCall& call) {
  const std::string_view name = call.name;
  return name != "cuInit" && name != "cuDriverGetVersion" && !name.starts_with("cuDevicePrimaryCtx") &&
         !name.starts_with("cuCtxDestroy") && !name.starts_with("cuCtxCreate");
}

// Made when CUDA starts. Never destroyed, since a program may call CUDA from its last destructor.
class Tap {
 public:
  explicit Tap(const char* folder) : folder_(folder) {
    if (std::getenv(live::kPreloadRecordsVariable) != nullptr) {
      if (std::unique_ptr<recorder::Ring> ring = recorder::Ring::create(folder)) {
        recorder_ =
            std::make_unique<recorder::Recorder>(std::move(ring), recorder::loaded_driver(driver_symbol),
                                                 std::getenv(live::kBreadcrumbsVariable) != nullptr);
      }
    }
    if (const auto alignment = number_in_environment<std::size_t>(live::kGuardVariable); alignment > 0U)
      guard_ = std::make_unique<Guard>(*alignment, [this](CUresult why) { mark(why, live::kUnguarded); });
    arrange_survival();
  }

  CUresult intercept(DriverCall& call, const PassOn& pass_on) {
    const bool was_ended = survival_ && survival_->before_call();
    if (recorder_ || guard_ || survival_) {
      call.context = id_of(nullptr);
      guarded([&] {
        before(call);
        if (recorder_) recorder_->before(call);
      });
    }
    std::optional<CUresult> result;
    if (guard_) guarded([&] { result = guard_->serve(call); });
    if (!result) result = start_or_pass(call, pass_on);
    result = true_result(call, *result, was_ended);
    guarded([&] {
      if (recorder_) recorder_->after(call, *result);
      if (*result == CUDA_SUCCESS) after(call);
    });
    return *result;
  }

  CUresult look_at_result(DriverCall call, const PassOn& pass_on) {
    const bool was_ended = survival_ && survival_->before_call();
    const CUresult result = true_result(call, pass_on(), was_ended);
    if (result == CUDA_SUCCESS || !recorder_) return result;
    call.context = id_of(nullptr);
    guarded([&] { recorder_->after(call, result); });
    return result;
  }

  void exiting(int status) const {
    if (!is_this_process()) return;
    if (survival_) survival_->settle();
    if (!owes_an_abort()) mark(status & 0xff, live::kExited);
  }

  // Scripts and launchers take 134 for a fault, however well the program went on to deal with it.
  [[nodiscard]] bool owes_an_abort() const {
    return is_this_process() && survival_ && survival_->had_a_dump() && !preserves_status_;
  }

  void cublas_refused(std::string_view routine, int parameter) {
    if (recorder_) guarded([&] { recorder_->cublas_refused(routine, parameter); });
  }

  void assert_failed(std::string_view line) const {
    const Descriptor file(
        open(live::own_file(folder_.c_str(), 0, live::kAssert).data(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    [[maybe_unused]] const ssize_t written = write(file.get(), line.data(), line.size());
  }

  [[nodiscard]] recorder::Listener* listener() const { return recorder_.get(); }
  [[nodiscard]] Guard* guard() const { return guard_.get(); }
  [[nodiscard]] Survival* survival() const { return survival_.get(); }

  void mark(int value, const char* kind) const { live::leave_marker(folder_.c_str(), value, kind); }

 private:
  // A forked child that shares this memory, as after vfork, is not the process that is recorded.
  [[nodiscard]] bool is_this_process() const { return getpid() == pid_; }

  void arrange_survival() {
    auto reason =
        static_cast<live::AbortReason>(number_in_environment<std::uint8_t>(live::kAbortVariable).value_or(0));
    if (std::getenv(live::kAbortVariable) == nullptr) return;
    int cuda = 0;
    FIND(cuDriverGetVersion)(&cuda);
    if (reason == live::AbortReason::kNone && cuda != live::kProvedCuda) reason = live::AbortReason::kDriver;
    if (reason == live::AbortReason::kNone) reason = communicator_started();
    if (reason == live::AbortReason::kNone) {
      survival_ = std::make_unique<Survival>(folder_);
    } else {
      mark(static_cast<int>(reason), live::kAborts);
    }
  }

  CUresult true_result(const DriverCall& call, CUresult result, bool was_ended) const {
    if (!survival_ || (result == CUDA_SUCCESS && !survival_->had_a_dump())) return result;
    return survival_->after_call(result, was_ended, needs_a_context(call));
  }

  void guarded(const auto& work) {
    const int saved_errno = errno;
    try {
      work();
    } catch (const std::exception&) {
      if (recorder_) recorder_->stop();
    }
    errno = saved_errno;
  }

  // CUPTI's tap is not loaded by a driver that does not start.
  CUresult start_or_pass(const DriverCall& call, const PassOn& pass_on) const {
    const CUresult result = pass_on();
    if (call.callback_id != CUPTI_DRIVER_TRACE_CBID_cuInit) return result;
    if (result != CUDA_SUCCESS) mark(result, live::kNotStarted);
    if (survival_ && !survival_->confirm())
      mark(static_cast<int>(live::AbortReason::kNotArranged), live::kAborts);
    return result;
  }

  // Null stands for the current context. 0 is none.
  std::uint32_t id_of(CUcontext context) const {
    unsigned long long id = 0;
    return context_id_(context, &id) == CUDA_SUCCESS ? static_cast<std::uint32_t>(id) : 0;
  }

  void before(const DriverCall& call) {
    if (call.callback_id != CUPTI_DRIVER_TRACE_CBID_cuCtxDestroy_v2) return;
    CUcontext context = as<cuCtxDestroy_v2_params>(call.parameters).ctx;
    if (context == nullptr) return;
    if (survival_) survival_->context_gone(context);
    context_ended(id_of(context));
  }

  void after(const DriverCall& call) {
    switch (call.callback_id) {
      // A library that uses cuBLAS does one of these before its first product, as a rule.
      case CUPTI_DRIVER_TRACE_CBID_cuInit:
      case CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2:
      case CUPTI_DRIVER_TRACE_CBID_cuLibraryLoadData:
        hook_products();
        break;
      case CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRetain: {
        const auto& retain = as<cuDevicePrimaryCtxRetain_params>(call.parameters);
        prepare_printf(*retain.pctx);
        const std::scoped_lock guard(lock_);
        primary_contexts_[retain.dev] = id_of(*retain.pctx);
        break;
      }
      case CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRelease:
      case CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRelease_v2:
      case CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset:
      case CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset_v2:
        check_primary_context(as<cuDevicePrimaryCtxReset_v2_params>(call.parameters).dev);
        break;
      case CUPTI_DRIVER_TRACE_CBID_cuCtxCreate_v2:
      case CUPTI_DRIVER_TRACE_CBID_cuCtxCreate_v3:
      case CUPTI_DRIVER_TRACE_CBID_cuCtxCreate_v4:
        if (survival_) survival_->context_made(*as<cuCtxCreate_v2_params>(call.parameters).pctx);
        [[fallthrough]];
      case CUPTI_DRIVER_TRACE_CBID_cuCtxSetLimit:  // The program may have lowered it.
        prepare_printf(nullptr);
        break;
      case CUPTI_DRIVER_TRACE_CBID_cuModuleUnload:
      case CUPTI_DRIVER_TRACE_CBID_cuLibraryUnload:
        if (recorder_) recorder_->module_unloaded();
        break;
      default:
        break;
    }
  }

  void check_primary_context(CUdevice device) {
    unsigned flags = 0;
    int active = 1;
    FIND(cuDevicePrimaryCtxGetState)(device, &flags, &active);
    const std::scoped_lock guard(lock_);
    if (const auto primary = primary_contexts_.find(device);
        active == 0 && primary != primary_contexts_.end()) {
      context_ended(primary->second);
      primary_contexts_.erase(primary);
    }
  }

  void context_ended(std::uint32_t context) {
    if (recorder_) recorder_->context_destroyed(context);
    if (guard_) guard_->context_destroyed(context);
  }

  // The driver lets the FIFO be raised only until the context's first kernel that prints.
  void prepare_printf(CUcontext context) const {
    if (context != nullptr && FIND(cuCtxPushCurrent)(context) != CUDA_SUCCESS) return;
    std::size_t bytes = 0;
    const auto ask = [&] { FIND(cuCtxGetLimit)(&bytes, CU_LIMIT_PRINTF_FIFO_SIZE); };
    ask();
    if (bytes < printf_fifo_) {
      if (const CUresult result = FIND(cuCtxSetLimit)(CU_LIMIT_PRINTF_FIFO_SIZE, *printf_fifo_);
          result != CUDA_SUCCESS)
        mark(result, live::kFifoKept);
      ask();  // The driver may have rounded it.
    }
    watch_printf(bytes, note_full_fifo);
    if (context != nullptr) FIND(cuCtxPopCurrent)(&context);
  }

  std::string folder_;
  pid_t pid_ = getpid();
  decltype(&cuCtxGetId) context_id_ = FIND(cuCtxGetId);
  std::optional<std::size_t> printf_fifo_ = number_in_environment<std::size_t>(live::kPrintfVariable);
  std::unique_ptr<recorder::Recorder> recorder_;
  std::unique_ptr<Guard> guard_;
  std::unique_ptr<Survival> survival_;
  bool preserves_status_ = std::getenv(live::kPreserveVariable) != nullptr;
  std::mutex lock_;
  std::map<CUdevice, std::uint32_t> primary_contexts_;
};

constinit std::atomic<Tap*> active_tap = nullptr;
// A forked child keeps this pointer, or LeakSanitizer would fail it for a leak that is ours.
[[gnu::used]] constinit Tap* made_tap = nullptr;

// Calls that arrive while another is in progress are the driver's, a profiler's, or another library's.
constinit thread_local bool inside_tap = false;

// A thread can be cancelled inside the driver.
struct InsideTap {
  InsideTap() { inside_tap = true; }
  InsideTap(const InsideTap&) = delete;
  InsideTap& operator=(const InsideTap&) = delete;
  ~InsideTap() { inside_tap = false; }
};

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
  if (const Tap* tap = active_tap) tap->exiting(status);
}

void note_profiler() {
  on_profiler(nullptr);
  if (const Tap* tap = active_tap) tap->mark(0, live::kProfiled);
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
    active_tap = made_tap = new Tap(folder);
  } catch (const std::exception&) {
    live::leave_marker(folder, ENOMEM, live::kRefused);
  }
  call_in_forked_child(leave_forked_child);
  on_profiler(note_profiler);
  if (std::getenv("CUDA_INJECTION64_PATH") != nullptr) note_profiler();
  call_at_exit(note_exit);
}

}  // namespace

CUresult intercept(DriverCall call, const PassOn& pass_on) {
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
  return tap->look_at_result({.name = name}, pass_on);
}

recorder::Listener* recording_listener() {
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
  if (const Tap* tap = active_tap) tap->assert_failed(line);
}

void cublas_refused(const char* routine, int parameter) {
  if (Tap* tap = active_tap) tap->cublas_refused(routine, parameter);
}

bool must_stop_at(std::FILE* closing) {
  const Tap* tap = active_tap;
  return tap != nullptr && tap->survival() != nullptr && tap->survival()->must_stop_at(closing);
}

void stop_once_saved() { made_tap->survival()->stop_once_saved(); }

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
