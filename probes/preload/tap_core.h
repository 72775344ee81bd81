// What stands in front of the driver in one process, from when CUDA starts. It shows each call to the parts
// that this run has asked for: the recorder, the guard, the lender and survival.
#pragma once

#include <map>
#include <memory>

#include "preload/guard.h"
#include "preload/lender.h"
#include "preload/stop_check.h"
#include "preload/survival.h"

namespace gpudiag::preload {

// Never destroyed, since a program may call CUDA from its last destructor.
class Tap {
 public:
  using PassOn = std::function<CUresult()>;

  // `full_fifo` is for printf_watch.h.
  Tap(const char* folder, void (*full_fifo)(int lines));

  // These three are those of tap.h.
  CUresult intercept(recorder::DriverCall& call, const PassOn& pass_on);
  CUresult look_at_result(recorder::DriverCall& call, const PassOn& pass_on);
  void close_file(std::FILE* file, const std::function<void()>& close);

  // While this holds, the next two do all that `intercept` would do around a launch.
  [[nodiscard]] bool only_records_launches() const { return !examines_launches_ && !had_a_dump(); }
  void before_launch(recorder::DriverCall& call);
  CUresult after_launch(const recorder::DriverCall& call, CUresult result);

  void exiting(int status);

  // Scripts and launchers take 134 for a fault, however well the program went on to deal with it.
  [[nodiscard]] bool owes_an_abort() const;

  void profiler_started();
  void cublas_refused(std::string_view routine, int parameter);
  void assert_failed(std::string_view line);

  [[nodiscard]] recorder::Listener* listener() const { return recorder_.get(); }
  [[nodiscard]] Guard* guard() const { return guard_.get(); }
  [[nodiscard]] Survival* survival() const { return survival_.get(); }

  void mark(int value, const char* kind) const { live::leave_marker(folder_.c_str(), value, kind); }

 private:
  // A forked child that shares this memory, as after vfork, is not the process that is recorded.
  [[nodiscard]] bool is_this_process() const { return getpid() == pid_; }

  void arrange_survival();
  void guarded(const auto& work);
  CUresult start_or_pass(const recorder::DriverCall& call, const PassOn& pass_on);
  CUresult true_result(const recorder::DriverCall& call, CUresult result, bool was_ended);
  CUresult pass_and_check(const recorder::DriverCall& call, const PassOn& pass_on);
  [[nodiscard]] bool had_a_dump() const { return survival_ && survival_->had_a_dump(); }
  [[nodiscard]] bool dump_has_begun() const;
  [[gnu::cold, gnu::noinline]] void await_dump();
  [[gnu::cold, gnu::noinline]] void settle();
  void hold_if_no_dump_comes(CUresult result);

  // Null stands for the current context. 0 is none.
  std::uint32_t id_of(CUcontext context) const;
  void before(const recorder::DriverCall& call);
  void after(const recorder::DriverCall& call);
  [[gnu::cold, gnu::noinline]] void check_primary_context(CUdevice device);
  [[gnu::cold, gnu::noinline]] void context_ended(std::uint32_t context);
  [[gnu::cold, gnu::noinline]] void prepare_printf(CUcontext context) const;

  std::string folder_;
  std::string dump_path_;  // Where gpudiag expects a dump. Empty in trace mode.
  void (*full_fifo_)(int lines);
  pid_t pid_ = getpid();
  decltype(&cuCtxGetId) context_id_;
  std::optional<std::size_t> printf_fifo_;
  bool preserves_status_;
  bool examines_launches_ = false;  // For the guard, or for a capture.
  // As in trace mode, under a profiler, or when the driver has lost it.
  std::atomic<bool> no_dump_comes_ = false;
  std::atomic<bool> has_an_assert_ = false;
  std::unique_ptr<recorder::Recorder> recorder_;
  std::unique_ptr<Lender> lender_;
  std::unique_ptr<Guard> guard_;
  std::unique_ptr<Survival> survival_;
  StopCheck stop_check_{[this] { return dump_has_begun(); }};
  std::mutex lock_;
  std::map<CUdevice, std::uint32_t> primary_contexts_;
};

}  // namespace gpudiag::preload
