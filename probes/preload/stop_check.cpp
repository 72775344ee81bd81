#include "preload/stop_check.h"

#include <climits>

#include "preload/own_calls.h"
#include "preload/waiting.h"

namespace gpudiag::preload {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kQuickestFault(2);  // From its launch to its wait's return, one takes about 5 ms.
constexpr milliseconds kDumpBegins(200);
constexpr milliseconds kLongestCheck(1000);
constexpr milliseconds kLongestSpin(1);
constexpr int kMostTries = 3;

// A mark can queue behind the program's own work. Resting this many times as long as a check took bounds
// what checks can cost the program.
constexpr int kRest = 250;

}  // namespace

StopCheck::StopCheck(std::function<bool()> dump_has_begun)
    : dump_has_begun_(std::move(dump_has_begun)),
      create_stream_(DRIVER(cuStreamCreateWithPriority)),
      create_event_(DRIVER(cuEventCreate)),
      record_(DRIVER(cuEventRecord)),
      query_(DRIVER(cuEventQuery)) {}

bool StopCheck::waited(Clock::time_point began, std::uint32_t context) {
  std::unique_lock guard(lock_);  // So no thread's wait returns while another's is being checked.
  const Clock::time_point launch = first_launch_.exchange({});
  const Clock::time_point now = Clock::now();
  if (now - (launch == Clock::time_point() ? began : std::min(launch, began)) < kQuickestFault) return false;
  unchecked_wait_ = now;
  if (now < resting_until_ || context == 0) return false;
  guard.unlock();
  const OwnCalls own;
  guard.lock();
  const Mark& mark = mark_of(context);
  const Clock::time_point sent = Clock::now();
  // On a GPU that is shared, a mark can get through before the fault has been noticed.
  for (int tries = 0; tries < kMostTries && !dump_has_begun_(); ++tries) {
    const Clock::time_point start = Clock::now();
    if (!is_answered(mark)) break;
    if (Clock::now() - start >= kLongestSpin) continue;
    unchecked_wait_ = Clock::time_point();
    break;
  }
  const Clock::time_point back = Clock::now();
  resting_until_ = back + kRest * (back - sent);
  return dump_has_begun_();
}

bool StopCheck::settle() {
  const auto passed = std::chrono::duration_cast<milliseconds>(Clock::now() - unchecked_wait_.exchange({}));
  return passed < kDumpBegins && comes_true(kDumpBegins - passed, dump_has_begun_);
}

const StopCheck::Mark& StopCheck::mark_of(std::uint32_t context) {
  const auto [place, is_new] = marks_.try_emplace(context);
  Mark& mark = place->second;
  if (!is_new) return mark;
  constexpr int kHighestPriority = INT_MIN;
  // Only an event that takes the time has to reach the GPU from an idle stream.
  if (create_stream_(&mark.stream, CU_STREAM_NON_BLOCKING, kHighestPriority) == CUDA_SUCCESS)
    create_event_(&mark.event, CU_EVENT_DEFAULT);
  return mark;
}

bool StopCheck::is_answered(const Mark& mark) const {
  if (mark.event == nullptr || record_(mark.event, mark.stream) != CUDA_SUCCESS) return false;
  const auto is_over = [&] { return query_(mark.event) != CUDA_ERROR_NOT_READY || dump_has_begun_(); };
  const Clock::time_point end_of_spin = Clock::now() + kLongestSpin;
  while (query_(mark.event) == CUDA_ERROR_NOT_READY && Clock::now() < end_of_spin) {
  }
  return comes_true(kLongestCheck, is_over);
}

}  // namespace gpudiag::preload
