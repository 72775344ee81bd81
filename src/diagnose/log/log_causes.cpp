#include "diagnose/log/log_causes.h"

#include <algorithm>
#include <cmath>

namespace gpudiag {
namespace {

using namespace code;

constexpr double kSameTimeSeconds = 600;
constexpr double kLongestWaitSeconds = 2 * 3600;  // Of a collective's timeout.
constexpr std::uint64_t kNearLines = 200;

bool same_file(const LogEvent& one, const LogEvent& other) { return one.quote.file == other.quote.file; }

bool comes_before(const LogEvent& one, const LogEvent& other) {
  const double later_by = seconds_between(one.first, other.first, same_file(one, other)).value_or(0);
  return std::abs(later_by) >= 1 ? later_by > 0 : same_file(one, other) && one.quote.line < other.quote.line;
}

// All of `early` was over more than `seconds` before `late` began.
bool ended_long_before(const LogEvent& early, const LogEvent& late, double seconds) {
  return seconds_between(early.last, late.first, same_file(early, late)) > seconds;
}

bool are_apart(const LogEvent& one, const LogEvent& other, double seconds = kSameTimeSeconds) {
  return ended_long_before(one, other, seconds) || ended_long_before(other, one, seconds);
}

bool are_near(const LogEvent& one, const LogEvent& other, std::uint64_t lines = kNearLines) {
  return same_file(one, other) && one.quote.line <= other.last_line + lines &&
         other.quote.line <= one.last_line + lines;
}

bool differ_in(const LogEvent& one, const LogEvent& other, const char* fact) {
  return one.facts.contains(fact) && other.facts.contains(fact) && one.fact(fact) != other.fact(fact);
}

// Names are compared without their domains. An address, as Ray gives, cannot be compared with a name.
bool on_other_hosts(const LogEvent& one, const LogEvent& other) {
  const auto name = [](const LogEvent& event) {
    const std::string host = event.fact("host");
    return host.empty() || std::isdigit(static_cast<unsigned char>(host[0])) != 0 || event.ranks.size() > 1
               ? ""
               : host.substr(0, host.find('.'));
  };
  return !name(one).empty() && !name(other).empty() && name(one) != name(other);
}

// "0000:3b:00.0" and "0000:3b:00" are one GPU.
bool on_other_gpus(const LogEvent& one, const LogEvent& other) {
  const auto address = [](const LogEvent& event) {
    return event.fact("gpu").substr(0, event.fact("gpu").find('.'));
  };
  return on_other_hosts(one, other) ||
         (!address(one).empty() && !address(other).empty() && address(one) != address(other));
}

bool may_share_a_process(const LogEvent& one, const LogEvent& other) {
  if (on_other_hosts(one, other)) return false;
  if (!one.ranks.empty() && !other.ranks.empty())
    return std::ranges::any_of(one.ranks, [&](int rank) { return other.ranks.contains(rank); });
  // A container has process ids of its own, so the kernel's tell nothing.
  const bool single =
      one.quote.count == 1 && other.quote.count == 1 && is_from_kernel_log(one) == is_from_kernel_log(other);
  return !single || !(differ_in(one, other, "pid") || differ_in(one, other, "local_rank"));
}

bool is_the_gpus(const LogEvent& event) { return event.role == Role::cause && is_gpu_fault(event.code); }

// It says that a call failed, but not why.
bool is_vague(const LogEvent& event) {
  return event.role == Role::symptom && !is_gpu_fault(event.code) && !is_compiler_failure(event.code) &&
         !(is_from_kernel_log(event) && kUnrecognisedError == event.code);
}

std::ptrdiff_t place_among(std::string_view name, std::initializer_list<Code> codes) {
  return std::ranges::find_if(codes, [&](const Code& code) { return code == name; }) - codes.begin();
}

// What may explain comes before what it may explain.
std::pair<int, std::ptrdiff_t> depth_of(const LogEvent& event) {
  if (is_the_gpus(event)) {
    return {is_from_kernel_log(event) ? 0 : 1,
            place_among(event.code, {kFallenOffBus, kRowRemapFailure, kEccUncorrectable, kNvlinkError,
                                     kGspError, kGpuError})};
  }
  if (event.role == Role::cause) {
    if (is_start_failure(event.code))
      return {2, place_among(event.code, {kDriverMismatch, kSystemNotReady, kNoDriver, kDriverTooOld,
                                          kDeviceUnavailable, kDriverFailure})};
    if (kOutOfMemory == event.code) return {3, 0};
    if (is_from_kernel_log(event)) return {5, 0};
    return {event.error ? 6 : 4, 0};
  }
  if (event.role == Role::symptom && !is_among(event.code, {kCommunicationError, kUnrecognisedError}))
    return {is_from_kernel_log(event) ? 7 : 8,
            place_among(event.code, {kLaunchFailure, kOutOfMemory, kNoKernelImage})};
  if (event.role == Role::peer) return {9, place_among(event.code, {kCollectiveTimeout})};
  if (event.role == Role::symptom) return {10, place_among(event.code, {kCommunicationError})};
  return {event.role == Role::warning ? 11 : 12, 0};
}

bool is_the_same_failure(const LogEvent& cause, const LogEvent& event) {
  if (cause.code != event.code || kUnrecognisedError == event.code) return false;
  if (is_from_kernel_log(cause) || is_from_kernel_log(event)) {
    const bool both = is_from_kernel_log(cause) && is_from_kernel_log(event);
    if (on_other_gpus(cause, event) || (!both && !is_start_failure(event.code) && are_apart(cause, event)))
      return false;
    return kGpuError != event.code || event.role != Role::cause;
  }
  // What kills one compiler of a parallel build kills others too.
  if (is_compiler_failure(event.code))
    return (kCompilerKilled == event.code || !differ_in(cause, event, "source")) && are_near(cause, event);
  if (event.role != Role::cause) return true;
  return std::ranges::none_of(std::array{"name", "condition", "file", "line"},
                              [&](const char* fact) { return differ_in(cause, event, fact); });
}

bool gpu_fault_explains(const LogEvent& cause, const LogEvent& event) {
  if (on_other_hosts(cause, event)) return false;
  // A GPU that has failed stays so.
  if (is_among(event.code, {kNoDevice, kDeviceUnavailable, kDriverFailure}))
    return !on_other_gpus(cause, event) && !ended_long_before(event, cause, kSameTimeSeconds);
  if (are_apart(cause, event)) return false;
  // The far end of a link reports it too.
  if (is_from_kernel_log(event))
    return !on_other_gpus(cause, event) ||
           (kNvlinkError == event.code && is_among(cause.code, {kNvlinkError, kFallenOffBus}));
  return is_vague(event) || is_gpu_fault(event.code) ||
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
  if (cause.role != Role::symptom || !comes_before(waiting, cause)) return true;
  // A rank that gives up waiting tears its GPU work down, with errors of its own.
  return !cause.ranks.empty() && !waiting.ranks.empty() && !std::ranges::includes(waiting.ranks, cause.ranks);
}

bool explains(const LogEvent& cause, const LogEvent& event) {
  if (event.role == Role::handled || kProgramFailed == cause.code || kIncomplete == cause.code) return false;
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
           event.role == Role::symptom && are_near(cause, event, 20);
  if (are_apart(cause, event) || on_other_hosts(cause, event)) return false;
  if (is_start_failure(cause.code))
    return is_start_failure(event.code) || (is_vague(event) && kLaunchFailure != event.code);
  if (!may_share_a_process(cause, event)) return false;
  if (is_kernel_fault(cause.code)) return kernel_fault_explains(cause, event);

  // An allocation that failed unheeded leaves a null pointer for the next kernel.
  if (is_among(event.code, {kIllegalAddress, kLaunchFailure})) {
    return kOutOfMemory == cause.code && cause.error && !cause.thrown && comes_before(cause, event) &&
           are_near(cause, event, 50);
  }
  if (kUnrecognisedError == cause.code) return false;
  return is_vague(event) &&
         (cause.quote.file.empty() || are_near(cause, event, comes_before(cause, event) ? kNearLines : 20));
}

// Of several that would explain `event`: one of its own kind, and of Xids far apart the later.
Incident* best_cause(std::vector<Incident>& incidents, const LogEvent& event) {
  Incident* best = nullptr;
  for (Incident& incident : incidents) {
    const LogEvent& cause = incident.event;
    if (!explains(cause, event)) continue;
    const bool is_later = best != nullptr && is_from_kernel_log(best->event) && is_from_kernel_log(cause) &&
                          ended_long_before(best->event, cause, kSameTimeSeconds);
    const bool is_nearer = best != nullptr && event.role == Role::aftermath &&
                           comes_before(best->event, cause) && comes_before(cause, event);
    if (best == nullptr || is_nearer || (is_later && best->event.code != event.code)) best = &incident;
  }
  return best;
}

// Error 719 in a recording says only that a kernel failed. An assert or a sanitizer may say how.
Incident* only_unexplained_failure(std::vector<Incident>& incidents, const LogEvent& event) {
  if (event.role != Role::cause || !is_kernel_fault(event.code) || event.error || is_from_kernel_log(event))
    return nullptr;
  const auto fits = [&](const Incident& incident) {
    return incident.recorded && !incident.recorded->instruction && kLaunchFailure == incident.event.code &&
           may_share_a_process(incident.event, event);
  };
  return std::ranges::count_if(incidents, fits) == 1 ? &*std::ranges::find_if(incidents, fits) : nullptr;
}

LogEvent event_for(const Finding& finding) {
  LogEvent event{.role = finding.warning ? Role::warning : Role::cause,
                 .code = finding.code,
                 .thrown = true,
                 .rank = finding.rank};
  if (kCollectiveTimeout == finding.code) event.role = Role::peer;
  if (finding.rank) event.ranks = {*finding.rank};
  if (!finding.host.empty()) event.facts["host"] = finding.host;
  return event;
}

// PyTorch only warns of why CUDA does not start, and then fails for want of a GPU.
void promote_warnings(std::vector<LogEvent>& events) {
  for (LogEvent& warning : events) {
    const auto follows = [&](const LogEvent& event) {
      const bool is_failure = event.role == Role::cause || event.role == Role::symptom;
      return is_failure && is_among(event.code, {kNoDevice, kCallFailed, kDriverFailure}) &&
             !comes_before(event, warning);
    };
    const bool is_obstacle = is_start_failure(warning.code) || kNoKernelImage == warning.code;
    if (warning.role == Role::warning && is_obstacle && std::ranges::any_of(events, follows))
      warning.role = Role::cause;
  }
}

bool concerns_the_job(const Incident& incident) {
  const auto is_jobs = [](const LogEvent& event) { return !is_from_kernel_log(event); };
  return is_jobs(incident.event) || std::ranges::any_of(incident.effects, is_jobs);
}

// Its process went on, and failed of something else.
bool was_outlived(const Incident& incident, const std::vector<Incident>& all) {
  const LogEvent& event = incident.event;
  const bool may_be_handled =
      is_among(event.code, {kOutOfMemory, kOutOfResources, kInvalidConfiguration, kCallFailed});
  if (!may_be_handled && !is_start_failure(event.code)) return false;
  return std::ranges::any_of(all, [&](const Incident& other) {
    return ((may_be_handled && other.event.role == Role::cause) || is_kernel_fault(other.event.code)) &&
           same_file(event, other.event) && event.last_line < other.event.quote.line &&
           may_share_a_process(event, other.event);
  });
}

void order_incidents(std::vector<Incident>& incidents, const std::vector<std::string>& files) {
  const auto key = [&](const Incident& incident) {
    const LogEvent& event = incident.event;
    const std::optional<Finding>& recorded = incident.recorded;
    const bool is_open = is_among(event.code, {kUnrecognisedError, kIncomplete, kProgramFailed}) ||
                         (recorded && recorded->confidence == Confidence::possible);
    // Among the recorded ones, their own order stands.
    const bool leads = recorded && &incident == incidents.data();
    const auto is_logged_cause = [](const Incident& i) { return !i.recorded && i.event.role == Role::cause; };
    const bool is_doubted = is_open && (!leads || std::ranges::any_of(incidents, is_logged_cause));
    return std::tuple(event.role == Role::warning, is_doubted, !concerns_the_job(incident),
                      !is_the_gpus(event), !recorded, was_outlived(incident, incidents),
                      std::ranges::find(files, event.quote.file) - files.begin(), event.quote.line);
  };
  std::vector<std::pair<decltype(key(incidents[0])), std::size_t>> order;
  order.reserve(incidents.size());
  for (const Incident& incident : incidents) order.emplace_back(key(incident), order.size());
  std::ranges::sort(order);
  std::vector<Incident> sorted;
  sorted.reserve(order.size());
  for (const auto& [place, index] : order) sorted.push_back(std::move(incidents[index]));
  incidents = std::move(sorted);
}

}  // namespace

bool is_from_kernel_log(const LogEvent& event) {
  return event.facts.contains("xid") || event.facts.contains("switch") ||
         event.quote.text.starts_with("NVRM");
}

bool are_simultaneous(const LogEvent& one, const LogEvent& other) {
  return seconds_between(one.first, other.first, same_file(one, other)) &&
         !are_apart(one, other, kLongestWaitSeconds);
}

const LogEvent* host_failure_behind(const LogEvent& waiting, const LogEvidence& logs) {
  const auto found = std::ranges::find_if(logs.events, [&](const LogEvent& event) {
    if (event.role != Role::host_failure || are_apart(event, waiting, kLongestWaitSeconds)) return false;
    if (!event.rank || waiting.ranks.empty()) return comes_before(event, waiting) && are_near(event, waiting);
    return !waiting.ranks.contains(*event.rank) &&
           (!comes_before(waiting, event) || event.fact("how") != "Killed");
  });
  return found == logs.events.end() ? nullptr : &*found;
}

std::vector<Incident> find_incidents(const LogEvidence& logs, std::vector<Finding> recorded) {
  std::vector<Incident> incidents;
  incidents.reserve(recorded.size());
  for (Finding& finding : recorded) incidents.push_back({event_for(finding), std::move(finding)});

  std::vector<LogEvent> events = logs.events;
  for (LogEvent& event : events) {
    const bool has_tasks = logs.places.contains("labels of " + event.quote.file);
    if (const auto host = logs.places.find("rank " + event.fact(has_tasks ? "label" : "rank"));
        host != logs.places.end())
      event.facts.emplace("host", host->second);
    if (has_tasks && (event.facts.contains("label_as_rank") || event.quote.text.starts_with("srun: "))) {
      event.rank.reset();
      event.ranks.clear();
    }
  }
  promote_warnings(events);
  std::ranges::stable_sort(events, {}, depth_of);
  for (LogEvent& event : events) {
    if (Incident* cause = best_cause(incidents, event)) {
      cause->effects.push_back(std::move(event));
    } else if (Incident* failure = only_unexplained_failure(incidents, event)) {
      failure->event = std::move(event);
    } else if (event.role <= Role::warning) {
      incidents.push_back({std::move(event)});
    }
  }
  order_incidents(incidents, logs.used);
  return incidents;
}

}  // namespace gpudiag
