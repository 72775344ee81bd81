#include "preload/tap_core.h"

#include <cupti.h>

#include <cerrno>

#include "contract/launcher.h"
#include "preload/cublas_products.h"
#include "preload/own_calls.h"
#include "preload/printf_watch.h"
#include "preload/variables.h"
#include "preload/waiting.h"
#include "recorder/cuda_13.h"
#include "recorder/launch_calls.h"

namespace gpudiag::preload {
namespace {

using recorder::as;
using recorder::DriverCall;

constexpr std::chrono::seconds kLateDump(2);
constexpr std::chrono::seconds kLongestAbort(20);  // From when a dump begins.

enum class Effect : std::uint8_t { kOther, kLaunches, kWaits, kEndsAContext };

Effect effect_of(std::uint32_t callback_id) {
  if (recorder::is_launch(callback_id)) return Effect::kLaunches;
  switch (callback_id) {
    case CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize:
    case CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize:
    case CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize_ptsz:
    case CUPTI_DRIVER_TRACE_CBID_cuStreamQuery:
    case CUPTI_DRIVER_TRACE_CBID_cuStreamQuery_ptsz:
    case CUPTI_DRIVER_TRACE_CBID_cuEventSynchronize:
    case CUPTI_DRIVER_TRACE_CBID_cuEventQuery:
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpy:
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpy_ptds:
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoH_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoH_v2_ptds:
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpy2D_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpy2D_v2_ptds:
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpy2DUnaligned_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpy2DUnaligned_v2_ptds:
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpy3D_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuMemcpy3D_v2_ptds:
      return Effect::kWaits;
    case CUPTI_DRIVER_TRACE_CBID_cuCtxDestroy_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRelease:
    case CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRelease_v2:
    case CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset:
    case CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset_v2:
      return Effect::kEndsAContext;
    default:
      return Effect::kOther;
  }
}

// These succeed whatever has become of a context.
bool needs_a_context(const DriverCall& call) {
  const std::string_view name = call.name;
  return name != "cuInit" && name != "cuDriverGetVersion" && !name.starts_with("cuDevicePrimaryCtx") &&
         !name.starts_with("cuCtxDestroy") && !name.starts_with("cuCtxCreate");
}

std::string own_dump_path() {
  const char* pattern = std::getenv("CUDA_COREDUMP_FILE");
  std::string path = pattern != nullptr ? pattern : "";
  const std::size_t pid = path.rfind("%p");
  return pid == std::string::npos ? "" : path.replace(pid, 2, std::to_string(getpid()));
}

bool is_named(const std::string& path, const struct stat& file) {
  struct stat named{};
  return stat(path.c_str(), &named) == 0 && named.st_dev == file.st_dev && named.st_ino == file.st_ino;
}

}  // namespace

Tap::Tap(const char* folder, void (*full_fifo)(int lines))
    : folder_(folder),
      full_fifo_(full_fifo),
      context_id_(DRIVER(cuCtxGetId)),
      printf_fifo_(number_in_environment<std::size_t>(live::kPrintfVariable)),
      preserves_status_(std::getenv(live::kPreserveVariable) != nullptr) {
  if (std::getenv(live::kPreloadRecordsVariable) != nullptr) {
    dump_path_ = own_dump_path();
    if (std::unique_ptr<recorder::Ring> ring = recorder::Ring::create(folder)) {
      recorder_ =
          std::make_unique<recorder::Recorder>(std::move(ring), recorder::loaded_driver(driver_symbol),
                                               std::getenv(live::kBreadcrumbsVariable) != nullptr);
    }
  }
  no_dump_comes_ = dump_path_.empty();
  prepare_threads();
  const bool for_a_capture = std::getenv(live::kCaptureVariable) != nullptr;
  if (const auto hold = number_in_environment<std::int64_t>(live::kHoldVariable)) {
    lender_ = std::make_unique<Lender>(folder_, std::chrono::milliseconds(*hold), for_a_capture);
  }
  if (const auto alignment = number_in_environment<std::size_t>(live::kGuardVariable); alignment > 0U) {
    guard_ = std::make_unique<Guard>(
        *alignment, [this](int value, const char* kind) { mark(value, kind); },
        lender_ ? &lender_->shares() : nullptr);
  }
  examines_launches_ = for_a_capture || guard_;
  arrange_survival();
}

void Tap::arrange_survival() {
  auto reason =
      static_cast<live::AbortReason>(number_in_environment<std::uint8_t>(live::kAbortVariable).value_or(0));
  if (std::getenv(live::kAbortVariable) == nullptr) return;
  int cuda = 0;
  DRIVER(cuDriverGetVersion)(&cuda);
  if (reason == live::AbortReason::kNone && cuda != live::kProvedCuda) reason = live::AbortReason::kDriver;
  if (reason == live::AbortReason::kNone) reason = communicator_started();
  if (reason == live::AbortReason::kNone) {
    survival_ = std::make_unique<Survival>(folder_, dump_path_,
                                           lender_ ? lender_->longest_hold() : std::chrono::milliseconds());
  } else {
    mark(static_cast<int>(reason), live::kAborts);
  }
}

void Tap::guarded(const auto& work) {
  const int saved_errno = errno;
  try {
    work();
  } catch (const std::exception&) {
    if (recorder_) recorder_->stop();
  }
  errno = saved_errno;
}

[[gnu::hot, gnu::flatten]] CUresult Tap::intercept(DriverCall& call, const PassOn& pass_on) {
  const bool was_ended = survival_ && survival_->before_call();
  // In trace mode CUPTI tells the recorder the context, and asking for it would cost a callback.
  if (recorder_ || guard_ || (lender_ && lender_->wants_context_of(call))) call.context = id_of(nullptr);
  std::optional<CUresult> result;
  guarded([&] {
    before(call);
    if (lender_) lender_->before(call);
    if (guard_) result = guard_->serve(call);
    if (recorder_) recorder_->before(call);
  });
  const bool is_served = result.has_value();
  if (!is_served) result = start_or_pass(call, pass_on);
  result = true_result(call, *result, was_ended);
  guarded([&] {
    if (recorder_) recorder_->after(call, *result);
    if (guard_ && !is_served) guard_->after(call, *result);
    hold_if_no_dump_comes(*result);
    if (*result != CUDA_SUCCESS) return;
    if (lender_ && !is_served) lender_->after(call);
    if (!call.is_guarded && call.launch() == nullptr) after(call);
  });
  return *result;
}

[[gnu::hot, gnu::flatten]] void Tap::before_launch(DriverCall& call) {
  if (recorder_) {
    call.context = id_of(nullptr);
    guarded([&] { recorder_->before(call); });
  }
  if (!no_dump_comes_) stop_check_.launched();
}

[[gnu::hot]] CUresult Tap::after_launch(const DriverCall& call, CUresult result) {
  const bool went_well = result == CUDA_SUCCESS && !had_a_dump();
  if (!went_well) result = true_result(call, result, false);
  if (recorder_) guarded([&] { recorder_->after(call, result); });
  if (!went_well) guarded([&] { hold_if_no_dump_comes(result); });
  return result;
}

CUresult Tap::look_at_result(DriverCall& call, const PassOn& pass_on) {
  const bool was_ended = survival_ && survival_->before_call();
  const CUresult result = true_result(call, pass_on(), was_ended);
  if (result == CUDA_SUCCESS) return result;
  call.context = id_of(nullptr);
  guarded([&] {
    if (recorder_) recorder_->after(call, result);
    hold_if_no_dump_comes(result);
  });
  return result;
}

bool Tap::dump_has_begun() const {
  return survival_ ? survival_->had_a_dump() : access(dump_path_.c_str(), F_OK) == 0;
}

// A call can return a fault's error before the dump begins. A program that went on to exit would lose the
// dump, and may crash the thread that writes it.
void Tap::await_dump() {
  if (!comes_true(kLateDump, [&] { return no_dump_comes_ || dump_has_begun(); })) no_dump_comes_ = true;
  if (!survival_) comes_true(kLongestAbort, [&] { return no_dump_comes_.load(); });
}

void Tap::hold_if_no_dump_comes(CUresult result) {
  if (lender_ && format::is_sticky(result) && no_dump_comes_) lender_->hold_at_fault();
}

void Tap::close_file(std::FILE* file, const std::function<void()>& close) {
  const auto hold = [&] {
    if (lender_) guarded([&] { lender_->hold_at_fault(); });
  };
  const int saved_errno = errno;
  struct stat status{};
  const bool may_be_a_dump = !no_dump_comes_ && fstat(fileno(file), &status) == 0;
  const bool is_the_pipe = may_be_a_dump && survival_ && survival_->is_the_pipe(status);
  const bool is_the_file = may_be_a_dump && S_ISREG(status.st_mode) && is_named(dump_path_, status);
  errno = saved_errno;
  if (is_the_pipe) {
    if (!survival_->close_dump(close, hold)) no_dump_comes_ = true;
    return;
  }
  close();
  if (!is_the_file) return;
  if (stat(dump_path_.c_str(), &status) == 0 && status.st_size != 0) {
    hold();
  } else {
    no_dump_comes_ = true;
  }
}

void Tap::settle() {
  if (!no_dump_comes_ && stop_check_.settle()) await_dump();
  if (survival_) survival_->settle();
}

void Tap::exiting(int status) {
  if (!is_this_process()) return;
  settle();
  if (!owes_an_abort()) mark(status & 0xff, live::kExited);
}

bool Tap::owes_an_abort() const { return is_this_process() && had_a_dump() && !preserves_status_; }

void Tap::profiler_started() {
  no_dump_comes_ = true;
  mark(0, live::kProfiled);
}

void Tap::cublas_refused(std::string_view routine, int parameter) {
  if (recorder_) guarded([&] { recorder_->cublas_refused(routine, parameter); });
}

void Tap::assert_failed(std::string_view line) {
  has_an_assert_ = true;
  const Descriptor file(
      open(live::own_file(folder_.c_str(), 0, live::kAssert).data(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  [[maybe_unused]] const ssize_t written = write(file.get(), line.data(), line.size());
}

CUresult Tap::true_result(const DriverCall& call, CUresult result, bool was_ended) {
  if (format::is_sticky(result) && !no_dump_comes_) await_dump();
  // Where the driver loses the dump of an assert, it says only that the launch failed.
  if (result == CUDA_ERROR_LAUNCH_FAILED && has_an_assert_ && !dump_path_.empty()) result = CUDA_ERROR_ASSERT;
  if (!had_a_dump()) return result;
  return survival_->after_call(result, was_ended, needs_a_context(call));
}

CUresult Tap::pass_and_check(const DriverCall& call, const PassOn& pass_on) {
  if (no_dump_comes_) return pass_on();
  const Effect effect = effect_of(call.callback_id);
  if (effect == Effect::kLaunches) stop_check_.launched();
  if (effect == Effect::kEndsAContext) settle();
  if (effect != Effect::kWaits) return pass_on();
  const StopCheck::Clock::time_point began = StopCheck::Clock::now();
  const CUresult result = pass_on();
  bool was_stopped = false;
  if (result == CUDA_SUCCESS) guarded([&] { was_stopped = stop_check_.waited(began, id_of(nullptr)); });
  if (was_stopped) await_dump();
  return result;
}

// CUPTI's tap is not loaded by a driver that does not start.
CUresult Tap::start_or_pass(const DriverCall& call, const PassOn& pass_on) {
  if (call.callback_id != CUPTI_DRIVER_TRACE_CBID_cuInit) return pass_and_check(call, pass_on);
  const CUresult result = pass_on();
  if (result != CUDA_SUCCESS) mark(result, live::kNotStarted);
  if (survival_ && !survival_->confirm())
    mark(static_cast<int>(live::AbortReason::kNotArranged), live::kAborts);
  return result;
}

std::uint32_t Tap::id_of(CUcontext context) const {
  unsigned long long id = 0;
  return context_id_(context, &id) == CUDA_SUCCESS ? static_cast<std::uint32_t>(id) : 0;
}

void Tap::before(const DriverCall& call) {
  if (call.callback_id != CUPTI_DRIVER_TRACE_CBID_cuCtxDestroy_v2) return;
  CUcontext context = as<cuCtxDestroy_v2_params>(call.parameters).ctx;
  if (context == nullptr) return;
  if (survival_) survival_->context_gone(context);
  context_ended(id_of(context));
}

void Tap::after(const DriverCall& call) {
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

void Tap::check_primary_context(CUdevice device) {
  unsigned flags = 0;
  int active = 1;
  DRIVER(cuDevicePrimaryCtxGetState)(device, &flags, &active);
  const std::scoped_lock guard(lock_);
  if (const auto primary = primary_contexts_.find(device);
      active == 0 && primary != primary_contexts_.end()) {
    context_ended(primary->second);
    primary_contexts_.erase(primary);
  }
}

void Tap::context_ended(std::uint32_t context) {
  if (recorder_) recorder_->context_destroyed(context);
  if (guard_) guard_->context_destroyed(context);
  if (lender_) lender_->shares().context_destroyed(context);
}

// The driver lets the FIFO be raised only until the context's first kernel that prints.
void Tap::prepare_printf(CUcontext context) const {
  if (context != nullptr && DRIVER(cuCtxPushCurrent)(context) != CUDA_SUCCESS) return;
  std::size_t bytes = 0;
  const auto ask = [&] { DRIVER(cuCtxGetLimit)(&bytes, CU_LIMIT_PRINTF_FIFO_SIZE); };
  ask();
  if (bytes < printf_fifo_) {
    if (const CUresult result = DRIVER(cuCtxSetLimit)(CU_LIMIT_PRINTF_FIFO_SIZE, *printf_fifo_);
        result != CUDA_SUCCESS)
      mark(result, live::kFifoKept);
    ask();  // The driver may have rounded it.
  }
  watch_printf(bytes, full_fifo_);
  if (context != nullptr) DRIVER(cuCtxPopCurrent)(&context);
}

}  // namespace gpudiag::preload
