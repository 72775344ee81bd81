#include "rules/fault_rules.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/words.h"
#include "rules/attribution.h"
#include "rules/cuda_errors.h"
#include "rules/launch_facts.h"
#include "symbols/source_text.h"

namespace gpudiag {
namespace {

std::string time_of(const Call& call) {
  return words::utc(std::chrono::system_clock::time_point(std::chrono::nanoseconds(call.time_unix_ns)));
}

// "a 160,000-byte copy to the host (`cuMemcpyDtoH`, saxpy.cu:50)"
std::string call_text(const SurfacedAt& call) {
  const SourceFrame* frame = own_frame(call.source);
  const std::string place = frame != nullptr ? words::place(*frame) : "";
  if (!call.bytes || !call.call.starts_with("cuMemcpy")) {
    const std::string name = call.call.empty() ? "a driver call" : fmt::format("`{}`", call.call);
    return place.empty() ? name : fmt::format("{} ({})", name, place);
  }
  std::string copy = "copy";
  if (call.call.starts_with("cuMemcpyDtoH")) copy += " to the host";
  if (call.call.starts_with("cuMemcpyHtoD")) copy += " to the device";
  return fmt::format("{} (`{}`{}{})", words::sized(*call.bytes, copy), call.call, place.empty() ? "" : ", ",
                     place);
}

void explain_doubt(const Suspects& suspects, Finding& finding) {
  if (!suspects.complete) {
    finding.notes.emplace_back("the launch at fault may be one that the recording no longer holds");
  } else if (suspects.launches.empty()) {
    finding.notes.emplace_back(
        "every recorded launch had finished, so the fault is in other work, such as a copy or a memset");
  } else if (suspects.launches.size() > 1) {
    finding.notes.push_back(fmt::format("{} launches were unfinished, and any one of them may be at fault",
                                        words::number(suspects.launches.size())));
  } else if (!suspects.launches[0]->graph) {
    return;
  }
  finding.help.emplace_back("to name the kernel, run the program under `compute-sanitizer`");
}

Finding fault_finding(const ProcessEvidence& evidence, const Recording& recording, const Call& fault,
                      const CudaError& error) {
  Finding finding{.code = error.code, .blame = error.blame, .time = time_of(fault)};
  const Suspects suspects = unfinished_launches(recording, fault.context);
  name_launches(evidence, recording, suspects.launches, suspects.complete, finding);
  const bool all_finished = suspects.complete && suspects.launches.empty();
  finding.message =
      fmt::format("{} {}", all_finished ? "work on the GPU" : kernel_subject(finding), error.meaning);

  const bool own_launch_call = finding.kernel && suspects.launches[0]->error;
  if (!finding.kernel || own_launch_call) finding.confidence = Confidence::likely;
  explain_doubt(suspects, finding);

  SurfacedAt surfaced{.call = plain_call_name(fault.name),
                      .bytes = fault.bytes,
                      .error = error.number,
                      .error_name = std::string(error.name),
                      .source = source_of(evidence, fault.site)};
  if (recording.errors_after_fault != 0) surfaced.repeats = recording.errors_after_fault;
  if (own_launch_call) {
    finding.notes.push_back(fmt::format(
        "its own launch returned error {} with all earlier launches finished, as under CUDA_LAUNCH_BLOCKING",
        error.number));
  } else {
    finding.notes.push_back(fmt::format("error {} surfaced {}in {}{}", error.number,
                                        all_finished ? "" : "later, ", call_text(surfaced),
                                        all_finished ? "" : "; that call is not at fault"));
  }
  finding.surfaced_at = std::move(surfaced);
  finding.help.emplace_back(error.help);
  return finding;
}

std::optional<Finding> unfinished_finding(const ProcessEvidence& evidence, const Recording& recording) {
  const Suspects suspects = unfinished_launches(recording, std::nullopt);
  // Without a breadcrumb, a launch that finished looks the same as one that did not.
  if (std::ranges::none_of(suspects.launches, &Launch::breadcrumb)) return std::nullopt;
  Finding finding{.code = code::kKernelUnfinished, .confidence = Confidence::likely};
  name_launches(evidence, recording, suspects.launches, suspects.complete, finding);
  finding.message = kernel_subject(finding) + " had not finished when the program was stopped";
  finding.help = {
      "look for a loop or a wait that cannot end; if the GPU is only slow or shared, allow more time"};
  return finding;
}

// Programs handle many errors, so one counts only when it is the last thing recorded and the program failed.
std::optional<Finding> fatal_call_finding(const Recording& recording) {
  if (recording.calls.empty() || recording.calls.back().launches_before != recording.launch_count) return {};
  const Call& last = recording.calls.back();
  const CudaError* error = find_cuda_error(last.error.value_or(0));
  if (error == nullptr) return std::nullopt;
  Finding finding = refusal_finding(*error, last.name);
  finding.confidence = Confidence::likely;
  finding.time = time_of(last);
  if (last.allocates && last.bytes)
    finding.notes.push_back("it asked for " + words::counted(*last.bytes, "byte"));
  return finding;
}

}  // namespace

std::optional<Finding> judge_recording(const ProcessEvidence& evidence, const Recording& recording) {
  if (const std::optional<Call>& fault = recording.fault) {
    const CudaError* error = find_cuda_error(fault->error.value_or(0));
    if (error != nullptr) return fault_finding(evidence, recording, *fault, *error);
  }
  if (!evidence.outcome || evidence.outcome->succeeded()) return std::nullopt;
  if (evidence.outcome->ending == Outcome::Ending::timed_out) return unfinished_finding(evidence, recording);
  if (evidence.outcome->ending == Outcome::Ending::exited) return fatal_call_finding(recording);
  return std::nullopt;
}

}  // namespace gpudiag
