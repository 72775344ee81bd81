// This process's `Tap`, and a launch's way through it. It is in a header so that it becomes part of each
// hook.
#pragma once

#include <atomic>

#include "preload/tap.h"
#include "preload/tap_core.h"

namespace gpudiag::preload {

// Null until CUDA has started, and in a forked child.
constinit inline std::atomic<Tap*> active_tap = nullptr;

// Calls that arrive while another is in progress are the driver's, a profiler's, or another library's.
constinit inline thread_local bool inside_tap = false;

// A thread can be cancelled inside the driver.
struct InsideTap {
  InsideTap() { inside_tap = true; }
  InsideTap(const InsideTap&) = delete;
  InsideTap& operator=(const InsideTap&) = delete;
  ~InsideTap() { inside_tap = false; }
};

// As `intercept`, but by a shorter way where that will do.
CUresult intercept_launch(recorder::DriverCall& call, const auto& pass_on) {
  Tap* tap = active_tap;
  if (inside_tap || tap == nullptr || !tap->only_records_launches()) [[unlikely]]
    return intercept(call, pass_on);
  const InsideTap inside;
  tap->before_launch(call);
  return tap->after_launch(call, pass_on());
}

}  // namespace gpudiag::preload
