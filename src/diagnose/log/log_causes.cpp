#include "diagnose/log/log_causes.h"

#include <algorithm>
#include <cmath>

#include "base/host_list.h"
#include "knowledge/xids.h"

namespace gpudiag {
namespace {

using namespace code;

constexpr double kLongestWaitSeconds = 2 * 3600;  // Of a collective's timeout.
constexpr std::uint64_t kNearLines = 200;
constexpr std::uint64_t kNextLaunchLines = 50;
constexpr std::uint64_t kAdjacentLines = 20;

bool same_file(const LogEvent& one, const LogEvent& other) { return one.quote.file == other.quote.file; }

bool are_near(const LogEvent& one, const LogEvent& other, std::uint64_t lines = kNearLines) {
  return same_file(one, other) && one.quote.line <= other.last_line + lines &&
         other.quote.line <= one.last_line + lines;
}

// Both know the fact, and it is not the same.
template <typename T>
bool differ_in(const LogEvent& one, const LogEvent& other, T LogFacts::* fact) {
  return one.facts.*fact != T() && other.facts.*fact != T() && one.facts.*fact != other.facts.*fact;
}

bool on_other_gpus(const LogEvent& one, const LogEvent& other) {
  const bool other_addresses = !one.facts.gpu.empty() && !other.facts.gpu.empty() &&
                               plain_address(one.facts.gpu) != plain_address(other.facts.gpu);
  return on_other_hosts(one, other) || other_addresses || differ_in(one, other, &LogFacts::uuid);
}

// Only an Xid says that a GPU's error needs no repair.
bool recovers(const LogEvent& event) {
  return event.facts.xid && !needs_repair(*event.facts.xid, event.facts.needs_reset);
}

// As a mere knock-on of this cause, the event would no longer take its node out of service.
bool would_hide_a_repair(const LogEvent& cause, const LogEvent& event) {
  if (!event.facts.xid || recovers(event)) return false;
  const bool would_lose_its_host =
      cause.facts.host.empty() && !event.facts.host.empty() && is_the_gpus(event);
  return recovers(cause) || would_lose_its_host;
}

// It says that a call failed, but not why.
bool is_vague(const LogEvent& event) {
  return event.role == Role::symptom && !is_gpu_fault(event.code) && !is_compiler_failure(event.code) &&
         !(is_from_kernel_log(event) && kUnrecognisedError == event.code);
}

std::ptrdiff_t place_among(std::string_view name, std::initializer_list<Code> codes) {
  return std::ranges::find_if(codes, [&](const Code& code) { return code == name; }) - codes.begin();
}

bool is_the_same_failure(const PlacedEvent& cause, const PlacedEvent& event) {
  if (cause.code != event.code || kUnrecognisedError == event.code) return false;
  const bool either_is_a_nodes = is_of_a_node(cause) || is_of_a_node(event);
  // What keeps CUDA from starting lasts, so it may be told of at any time.
  const bool needs_one_time =
      cause.kind == event.kind || (either_is_a_nodes && !is_start_failure(event.code));
  if (needs_one_time && are_apart(cause, event)) return false;
  if (either_is_a_nodes && on_other_gpus(cause, event)) return false;
  if (is_from_kernel_log(cause) || is_from_kernel_log(event))
    return kGpuError != event.code || event.role != Role::cause;
  // What kills one compiler of a parallel build kills others too.
  if (is_compiler_failure(event.code))
    return (kCompilerKilled == event.code || !differ_in(cause, event, &LogFacts::source)) &&
           are_near(cause, event);
  if (event.role != Role::cause) return true;
  if (kUninitialisedMemory == event.code && cause.facts.call != event.facts.call) return false;
  if (cause.facts.file.empty() && event.facts.file.empty() && differ_in(cause, event, &LogFacts::function))
    return false;
  return !differ_in(cause, event, &LogFacts::name) && !differ_in(cause, event, &LogFacts::condition) &&
         !differ_in(cause, event, &LogFacts::file) && !differ_in(cause, event, &LogFacts::line);
}

bool gpu_fault_explains(const LogEvent& cause, const LogEvent& event) {
  if (on_other_hosts(cause, event)) return false;
  // A GPU that has failed stays so.
  if (is_among(event.code, {kNoDevice, kDeviceUnavailable, kDriverFailure}))
    return !on_other_gpus(cause, event) && !(recovers(cause) && are_apart(cause, event)) &&
           !ended_long_before(event, cause);
  if (are_apart(cause, event)) return false;
  // The far end of a link reports it too.
  if (is_from_kernel_log(event))
    return !on_other_gpus(cause, event) ||
           (kNvlinkError == event.code && is_among(cause.code, {kNvlinkError, kFallenOffBus}));
  return is_vague(event) || (is_gpu_fault(event.code) && !on_other_gpus(cause, event)) ||
         (event.error && is_kernel_fault(event.code) && kDeviceAssert != event.code);
}

bool kernel_fault_explains(const LogEvent& cause, const LogEvent& event) {
  if (is_from_kernel_log(event) && is_from_kernel_log(cause) && on_other_gpus(cause, event)) return false;
  if (is_vague(event))
    return !comes_before(event, cause) || is_from_kernel_log(cause) || are_near(cause, event);
  // An assert, a sanitizer or a dump tells more than the error that the next call returned.
  return !cause.error && !is_from_kernel_log(cause) && event.error && is_kernel_fault(event.code) &&
         (!same_file(cause, event) || are_near(cause, event));
}

bool explains_a_wait(const LogEvent& cause, const LogEvent& waiting) {
  if (is_compiler_failure(cause.code) || are_apart(cause, waiting, kLongestWaitSeconds)) return false;
  const bool may_be_an_echo = cause.role == Role::symptom || cause.facts.values.contains("status");
  if (!may_be_an_echo || !comes_before(waiting, cause)) return true;
  if (cause.role == Role::peer) return false;
  // A rank that gives up waiting tears its GPU work down, with errors of its own.
  return !cause.ranks.empty() && !waiting.ranks.empty() && !std::ranges::includes(waiting.ranks, cause.ranks);
}

// What keeps CUDA from starting lasts from run to run. Any other error is over once the job has gone on.
bool is_over_before(const PlacedEvent& cause, const PlacedEvent& event) {
  const bool lasts = is_start_failure(cause.code) || is_installation_failure(cause.code);
  if (lasts && event.role <= Role::warning && event.role != Role::peer) return false;
  const bool is_later = !same_file(cause, event) || event.last_line > cause.sequel.outlived_at;
  return in_other_runs(cause, event) ||
         (!cause.sequel.outlived.empty() && is_later && cause.code != event.code);
}

}  // namespace

bool comes_before(const LogEvent& one, const LogEvent& other) {
  const double later_by = seconds_between(one.first, other.first, same_file(one, other)).value_or(0);
  return std::abs(later_by) >= 1 ? later_by > 0 : same_file(one, other) && one.quote.line < other.quote.line;
}

// An address, as Ray gives, cannot be compared with a name.
bool on_other_hosts(const LogEvent& one, const LogEvent& other) {
  // A line that many ranks printed has the host of only the first.
  const auto has_host = [](const LogEvent& event) {
    return !event.facts.host.empty() && (event.ranks.size() <= 1 || is_of_a_node(event));
  };
  // The kernel's lines come through a syslog, which has one spelling for each host.
  const bool are_comparable = is_address(one.facts.host) == is_address(other.facts.host) ||
                              (is_from_kernel_log(one) && is_from_kernel_log(other));
  return has_host(one) && has_host(other) && are_comparable && !name_the_same_host(one, other);
}

bool may_share_a_process(const LogEvent& one, const LogEvent& other) {
  if (on_other_hosts(one, other)) return false;
  if (!one.ranks.empty() && !other.ranks.empty())
    return std::ranges::any_of(one.ranks, [&](int rank) { return other.ranks.contains(rank); });
  // A container has process ids of its own, so the kernel's tell nothing.
  const bool single =
      one.quote.count == 1 && other.quote.count == 1 && is_from_kernel_log(one) == is_from_kernel_log(other);
  return !single || !(differ_in(one, other, &LogFacts::pid) || differ_in(one, other, &LogFacts::local_rank));
}

bool is_the_gpus(const LogEvent& event) { return event.role == Role::cause && is_gpu_fault(event.code); }

Depth depth_of(const LogEvent& event) {
  using enum Depth::Layer;
  const bool in_kernel_log = is_from_kernel_log(event);
  const auto in = [&](Depth::Layer layer, std::initializer_list<Code> gravest_first = {}) {
    return Depth{layer, is_the_gpus(event) && recovers(event), place_among(event.code, gravest_first),
                 is_the_gpus(event) && event.facts.host.empty()};
  };
  if (event.doubted) return in(warning);
  if (is_the_gpus(event)) {
    return in(in_kernel_log ? gpu_in_kernel_log : gpu_in_job,
              {kFallenOffBus, kRowRemapFailure, kEccUncorrectable, kNvlinkError, kGspError, kGpuError});
  }
  if (event.role == Role::cause) {
    if (is_start_failure(event.code))
      return in(start_of_cuda, {kDriverMismatch, kSystemNotReady, kNoDriver, kDriverTooOld,
                                kDeviceUnavailable, kDriverFailure});
    if (kOutOfMemory == event.code) return in(memory);
    if (in_kernel_log) return in(program_in_kernel_log);
    return in(event.error ? cuda_error : named_cause);
  }
  if (event.role == Role::symptom && !is_among(event.code, {kCommunicationError, kUnrecognisedError}))
    return in(in_kernel_log ? symptom_in_kernel_log : symptom,
              {kLaunchFailure, kOutOfMemory, kNoKernelImage});
  if (event.role == Role::peer)
    return in(event.facts.values.contains("status") ? failed_transfer : wait, {kCollectiveTimeout});
  if (event.role == Role::symptom) return in(vague_symptom, {kCommunicationError});
  return in(event.role == Role::warning ? warning : rest);
}

bool explains(const PlacedEvent& cause, const PlacedEvent& event) {
  if (event.role == Role::handled || kProgramFailed == cause.code || kIncomplete == cause.code) return false;
  if (would_hide_a_repair(cause, event) || is_over_before(cause, event)) return false;
  if (cause.doubted || event.doubted) return event.doubted && cause.code == event.code;
  if (event.role == Role::aftermath) {
    return cause.role != Role::warning && is_from_kernel_log(cause) == is_from_kernel_log(event) &&
           are_near(cause, event) && !are_apart(cause, event);
  }
  if (event.role == Role::host_failure) {
    return cause.role != Role::warning && !is_from_kernel_log(cause) && comes_before(cause, event) &&
           are_near(cause, event) && may_share_a_process(cause, event);
  }
  if (is_the_same_failure(cause, event)) return cause.role != Role::warning || event.role == Role::warning;
  if (cause.role == Role::warning) return false;
  if (event.role == Role::peer || (event.role == Role::symptom && kCommunicationError == event.code))
    return explains_a_wait(cause, event);
  if (is_the_gpus(cause)) return gpu_fault_explains(cause, event);
  if (is_compiler_failure(cause.code) || is_compiler_failure(event.code))
    return is_compiler_failure(cause.code) && is_compiler_failure(event.code) &&
           event.role == Role::symptom && are_near(cause, event, kAdjacentLines);
  if (are_apart(cause, event) || on_other_hosts(cause, event)) return false;
  if (is_installation_failure(cause.code) && cause.is_recast)
    return kNoDevice == event.code || is_vague(event);
  if (is_start_failure(cause.code))
    return is_start_failure(event.code) || (is_vague(event) && kLaunchFailure != event.code);
  if (!may_share_a_process(cause, event)) return false;
  if (is_kernel_fault(cause.code)) return kernel_fault_explains(cause, event);

  // An allocation that failed unheeded leaves a null pointer for the next kernel.
  if (is_among(event.code, {kIllegalAddress, kLaunchFailure})) {
    return kOutOfMemory == cause.code && cause.error && !cause.thrown && comes_before(cause, event) &&
           are_near(cause, event, kNextLaunchLines);
  }
  if (kUnrecognisedError == cause.code) return false;
  return is_vague(event) &&
         (cause.quote.file.empty() ||
          are_near(cause, event, comes_before(cause, event) ? kNearLines : kAdjacentLines));
}

bool are_simultaneous(const LogEvent& one, const LogEvent& other) {
  return seconds_between(one.first, other.first, same_file(one, other)) &&
         !are_apart(one, other, kLongestWaitSeconds);
}

bool may_have_kept_waiting(const LogEvent& failure, const LogEvent& waiting) {
  if (are_apart(failure, waiting, kLongestWaitSeconds) || in_other_runs(failure, waiting)) return false;
  if (!failure.rank || waiting.ranks.empty())
    return comes_before(failure, waiting) && are_near(failure, waiting);
  // A launcher kills the other ranks once one has given up waiting.
  const bool was_killed_for_it = comes_before(waiting, failure) && failure.facts.how == "Killed";
  return !waiting.ranks.contains(*failure.rank) && !was_killed_for_it;
}

}  // namespace gpudiag
