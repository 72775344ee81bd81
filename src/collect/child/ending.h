// The one policy by which gpudiag ends what it has started.
#pragma once

#include <chrono>
#include <functional>

namespace gpudiag {

using Clock = std::chrono::steady_clock;

// Processes that are to be ended.
struct Doomed {
  std::function<bool()> dump_is_growing;
  std::function<void(int)> send;  // A signal, to those that are left.
  std::function<bool()> have_ended;
  std::chrono::milliseconds grace = std::chrono::seconds(2);  // After each signal.
};

// A wait of up to a minute while a dump is growing, then SIGTERM, then SIGKILL. What is left after that is
// stuck in the kernel, and the caller abandons it and reports its pid.
void end_processes(const Doomed& doomed);

// Asks again and again, for at most `limit`.
bool comes_true(std::chrono::milliseconds limit, const std::function<bool()>& condition);

}  // namespace gpudiag
