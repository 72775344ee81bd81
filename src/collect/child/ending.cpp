#include "collect/child/ending.h"

#include <csignal>
#include <thread>

namespace gpudiag {

bool comes_true(std::chrono::milliseconds limit, const std::function<bool()>& condition) {
  for (const Clock::time_point deadline = Clock::now() + limit; !condition();) {
    if (Clock::now() >= deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

void end_processes(const Doomed& doomed) {
  comes_true(std::chrono::minutes(1), [&] { return doomed.have_ended() || !doomed.dump_is_growing(); });
  for (const int number : {SIGTERM, SIGKILL}) {
    doomed.send(number);
    comes_true(doomed.grace, doomed.have_ended);
  }
}

}  // namespace gpudiag
