// Asks a GPU whether a fault has stopped it, after a wait that has returned success.
//
// Where the driver writes dumps, a kernel whose very last store faults is reported as finished, and its dump
// begins 35 to 80 ms later. In between the GPU takes no new work, so a mark that comes back shows that it is
// well. Thread-safe.
#pragma once

#include <cuda.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <map>
#include <mutex>

namespace gpudiag::preload {

class StopCheck {
 public:
  using Clock = std::chrono::steady_clock;

  explicit StopCheck(std::function<bool()> dump_has_begun);

  void launched() {
    if (first_launch_.load(std::memory_order_relaxed) == Clock::time_point()) first_launch_ = Clock::now();
  }

  // These two return whether they saw a dump begin. The first takes 3 s at most, and is given the id of
  // the current context.
  bool waited(Clock::time_point began, std::uint32_t context);

  // As the process or a context ends: gives a dump the time to begin, if the last wait went unchecked.
  bool settle();

 private:
  struct Mark {
    CUstream stream = nullptr;
    CUevent event = nullptr;
  };

  const Mark& mark_of(std::uint32_t context);
  [[nodiscard]] bool is_answered(const Mark& mark) const;

  std::function<bool()> dump_has_begun_;
  // Looked up once, since that takes the loader's lock.
  decltype(&cuStreamCreateWithPriority) create_stream_;
  decltype(&cuEventCreate) create_event_;
  decltype(&cuEventRecord) record_;
  decltype(&cuEventQuery) query_;
  std::atomic<Clock::time_point> first_launch_;    // Since the last wait.
  std::atomic<Clock::time_point> unchecked_wait_;  // When it returned.
  std::mutex lock_;
  Clock::time_point resting_until_;
  std::map<std::uint32_t, Mark> marks_;
};

}  // namespace gpudiag::preload
