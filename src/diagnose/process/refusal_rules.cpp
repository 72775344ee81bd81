#include "diagnose/process/refusal_rules.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/words.h"
#include "diagnose/process/failed_calls.h"
#include "diagnose/process/fault_rules.h"
#include "diagnose/process/launch_facts.h"
#include "diagnose/process/shortage_rules.h"
#include "knowledge/cuda_errors.h"

namespace gpudiag {
namespace {

constexpr int kInvalidValue = 1;
constexpr int kInvalidConfiguration = 9;  // What CUDA 12's runtime says in its place.
constexpr std::size_t kMostFindings = 4;
constexpr double kSoonSeconds = 10;  // Python with a framework takes a few to end.

bool failed(const ProcessEvidence& evidence) {
  const std::optional<Outcome>& outcome = evidence.outcome;
  return outcome && !outcome->succeeded() &&
         (outcome->ending == Outcome::Ending::exited || outcome->ending == Outcome::Ending::signalled);
}

// Some programs look at no allocation's error, and then give its null pointer to a copy.
bool led_to_a_failed_copy(const Recording& recording, const Call& allocation) {
  const auto is_near_null = [&](std::optional<Address> address) {
    constexpr std::uint64_t kLeastPointer = 1U << 20U;
    return address && address->value < kLeastPointer;
  };
  return std::ranges::any_of(recording.refusals, [&](const Refusal& later) {
    const Call& copy = later.call;
    const bool is_from_the_host = copy.name.find("Hto") != std::string::npos;
    return !later.retried && copy.time_unix_ns >= allocation.time_unix_ns &&
           (is_near_null(copy.destination) || (!is_from_the_host && is_near_null(copy.source)));
  });
}

bool went_on(const Recording& recording, const Shortage& shortage) {
  return shortage.retried || shortage.carried_on || shortage.call.launches_before != recording.launch_count;
}

// The pool's error is an exception, which ends Python by no signal. But a rank that fails by it may then wait
// for its peers until it is killed.
bool ended_otherwise(const ProcessEvidence& evidence, const Recording& recording) {
  const std::optional<Shortage>& shortage = recording.shortage;
  if (!shortage || !shortage->pool_bytes) return false;
  const bool was_killed = evidence.outcome && evidence.outcome->ending == Outcome::Ending::signalled;
  return shortage->ending == Shortage::Ending::another_error ||
         (was_killed && !recording.python_version.empty() && recording.communicators.empty() &&
          !recording.rank);
}

// A program that gets other memory afterwards has made do with that.
bool had_other_memory(const Recording& recording, const Refusal& allocation) {
  const std::optional<Shortage>& shortage = recording.shortage;
  const bool is_the_pools =
      shortage && shortage->pool_bytes && allocation.call.time_unix_ns <= shortage->call.time_unix_ns;
  return is_the_pools ? shortage->carried_on : allocation.carried_on;
}

// An error that a program outlived for long may well have been handled.
void weigh(const ProcessEvidence& evidence, double when, Finding& finding) {
  const double later = evidence.witnessed.ended_at.value_or(when) - when;
  finding.time = words::utc(when);
  finding.confidence = later > kSoonSeconds ? Confidence::possible : Confidence::likely;
  if (later > kSoonSeconds && !finding.warning)
    finding.notes.push_back(
        fmt::format("the program failed {:.0f} s later, perhaps for another reason", later));
}

// The limits are those of every GPU since compute capability 3.0.
std::string shape_problem(const Launch& launch) {
  const auto has_zero = [](const Dim3& dim) { return std::ranges::count(dim, 0U) != 0; };
  const double threads = 1.0 * launch.block[0] * launch.block[1] * launch.block[2];
  if (has_zero(launch.grid)) return "its grid has no blocks";
  if (has_zero(launch.block)) return "its blocks have no threads";
  if (threads > 1024) return fmt::format("a block has {:.0f} threads, and the most is 1,024", threads);
  if (launch.block[2] > 64) return "a block may be at most 64 threads deep";
  if (launch.grid[0] > INT32_MAX) return "a grid may be at most 2,147,483,647 blocks wide";
  if (launch.grid[1] > 65535 || launch.grid[2] > 65535)
    return "a grid may have at most 65,535 blocks in y and in z";
  return {};
}

void explain_invalid_launch(const Launch& launch, std::string& reason, Finding& finding) {
  constexpr std::uint32_t kSharedWithoutOptIn = 48 << 10;
  finding.code = code::kInvalidConfiguration;
  finding.blame = Blame::application;
  reason = shape_problem(launch);
  if (!reason.empty()) {
    finding.help = {"correct the launch's grid and block; skip the launch when there is no work"};
  } else if (launch.shared_bytes > kSharedWithoutOptIn) {
    reason = fmt::format("its {} of dynamic shared memory are likely more than it may have",
                         words::counted(launch.shared_bytes, "byte"));
    finding.help = {
        "above 48 KiB, set `cudaFuncAttributeMaxDynamicSharedMemorySize` first, within what this GPU has"};
  } else {
    reason = "CUDA finds its configuration or its arguments invalid";
    finding.help = {
        "compare the block with the kernel's `__launch_bounds__`, and its shared memory with the GPU's"};
  }
}

Finding launch_finding(const ProcessEvidence& evidence, const Recording& recording, const Refusal& refusal) {
  const int number = refusal.call.error.value_or(0);
  Finding finding{.code = code::kLaunchFailure,
                  .kernel = describe_launch(evidence, recording, *refusal.launch)};
  std::string reason = "the driver gave " + cuda_error_text(number);
  if ((number == kInvalidValue || number == kInvalidConfiguration) && !refusal.launch->graph) {
    explain_invalid_launch(*refusal.launch, reason, finding);
  } else if (const CudaError* error = find_cuda_error(number)) {
    finding.code = error->code;
    finding.blame = error->blame;
    finding.help = {std::string(error->help)};
    reason = error->meaning;
  }
  finding.message = fmt::format("{} never ran: {}", kernel_subject(finding), reason);
  finding.surfaced_at = describe_call(evidence, refusal.call);
  finding.notes.push_back(fmt::format("`{}` returned {}, and the launch was not tried again with success",
                                      finding.surfaced_at->call, cuda_error_text(number)));
  return finding;
}

void explain_allocation(const ProcessEvidence& evidence, const Recording& recording, const Call& call,
                        Finding& finding) {
  const bool on_host = call.name.find("Host") != std::string::npos;
  if (on_host) {
    finding.message = "the host has too little memory that can be pinned";
    finding.help = {"pin less memory, or raise the job's memory limit"};
  }
  if (const std::optional<Shortage>& shortage = recording.shortage; shortage && !on_host) {
    explain_shortage(evidence, *shortage, finding);
    return;
  }
  std::uint64_t held = 0;
  for (const Allocation& allocation : recording.allocations) {
    if (!allocation.launches_before_free && on_host == (allocation.kind == Allocation::Kind::pinned_host))
      held += allocation.bytes;
  }
  finding.notes.push_back("it asked for " + words::counted(call.bytes.value_or(0), "byte"));
  if (recording.allocations_complete)
    finding.notes.back() += ", and still held " + words::counted(held, "byte") + " at its end";
}

Finding call_finding(const ProcessEvidence& evidence, const Recording& recording, const Call& call,
                     const CudaError& error) {
  Finding finding = refusal_finding(error, call.name);
  finding.surfaced_at = describe_call(evidence, call);
  finding.notes = {
      fmt::format("{} returned {}", call_text(*finding.surfaced_at), cuda_error_text(error.number))};
  if (call.allocates && code::kOutOfMemory == finding.code)
    explain_allocation(evidence, recording, call, finding);
  return finding;
}

std::optional<Finding> judge_refusal(const ProcessEvidence& evidence, const Recording& recording,
                                     const Refusal& refusal) {
  const Call& call = refusal.call;
  const bool went_unnoticed = call.allocates && led_to_a_failed_copy(recording, call);
  const bool was_handled = call.allocates && !went_unnoticed &&
                           (had_other_memory(recording, refusal) || ended_otherwise(evidence, recording));
  if (refusal.retried || was_handled) return std::nullopt;
  // Many programs never look at what a launch returned.
  if (refusal.launch) return launch_finding(evidence, recording, refusal);
  const bool is_own = is_the_programs_own(evidence, recording, refusal);
  const bool was_the_last = call.launches_before == recording.launch_count;
  // A library that goes on has dealt with its error. Running out of memory is the one that it hands up.
  if (!is_own && !call.allocates && (refusal.in_library || refusal.carried_on)) return std::nullopt;
  if (std::optional<Finding> finding = find_failed_call(evidence, refusal))
    return is_own || (failed(evidence) && was_the_last) ? finding : std::nullopt;
  const CudaError* error = find_cuda_error(call.error.value_or(0));
  if (error == nullptr || !(was_the_last || went_unnoticed)) return std::nullopt;
  // The runtime meets these as it loads a kernel for its launch, which then never reaches the driver.
  const bool nothing_ran = recording.launch_count == 0 && (code::kNoKernelImage == error->code.name ||
                                                           code::kUnsupportedPtx == error->code.name);
  if (!failed(evidence) && !nothing_ran && !went_unnoticed) return std::nullopt;
  return call_finding(evidence, recording, call, *error);
}

// A pool that has a cap refuses without asking the driver.
bool fails_by_the_pools_refusal(const ProcessEvidence& evidence, const Recording& recording) {
  const std::optional<Shortage>& shortage = recording.shortage;
  return failed(evidence) && shortage && shortage->pool_bytes && !went_on(recording, *shortage) &&
         !ended_otherwise(evidence, recording);
}

}  // namespace

std::optional<Finding> account_of_shortage(const ProcessEvidence& evidence) {
  const std::optional<Recording>& recording = evidence.recording;
  if (!recording || !recording->shortage) return std::nullopt;
  const Shortage& shortage = *recording->shortage;
  Finding finding{
      .code = code::kOutOfMemory,
      .warning = shortage.ending == Shortage::Ending::another_error && went_on(*recording, shortage)};
  if (shortage.retried && !finding.warning) return std::nullopt;
  explain_shortage(evidence, shortage, finding);
  weigh(evidence, seconds_of(shortage.call), finding);
  if (finding.warning)
    finding.notes.emplace_back("the program went on using the GPU after it, and ended in another exception");
  return finding;
}

std::vector<Finding> find_refusals(const ProcessEvidence& evidence) {
  const Witnessed& witnessed = evidence.witnessed;
  if (witnessed.start_error) {
    if (!failed(evidence)) return {};
    Finding finding = start_failure_finding(*witnessed.start_error, "cuInit");
    finding.surfaced_at = describe_call(evidence, {.name = "cuInit", .error = witnessed.start_error});
    weigh(evidence, witnessed.start_error_at.value_or(0), finding);
    return {finding};
  }
  if (!evidence.recording || !evidence.outcome) return {};
  std::vector<Finding> findings;
  for (const Refusal& refusal : evidence.recording->refusals) {
    std::optional<Finding> finding = judge_refusal(evidence, *evidence.recording, refusal);
    if (!finding || std::ranges::count(findings, finding->message, &Finding::message) != 0) continue;
    finding->warning = !failed(evidence);
    weigh(evidence, seconds_of(refusal.call), *finding);
    if (finding->warning)
      finding->notes.emplace_back(evidence.recording->launch_count == 0
                                      ? "none of its kernels ran, though it exited with status 0"
                                      : "the program went on; if it expected this error, all is well");
    findings.push_back(std::move(*finding));
  }
  if (fails_by_the_pools_refusal(evidence, *evidence.recording) &&
      std::ranges::count(findings, code::kOutOfMemory.name, &Finding::code) == 0) {
    if (std::optional<Finding> finding = account_of_shortage(evidence))
      findings.push_back(std::move(*finding));
  }
  std::ranges::stable_sort(findings, {}, &Finding::confidence);
  findings.resize(std::min(findings.size(), kMostFindings));
  return findings;
}

}  // namespace gpudiag
