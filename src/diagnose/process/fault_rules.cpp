#include "diagnose/process/fault_rules.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/words.h"
#include "diagnose/process/fault_context.h"
#include "diagnose/process/known_memory.h"
#include "diagnose/process/launch_facts.h"
#include "diagnose/process/python_facts.h"
#include "knowledge/cuda_errors.h"
#include "model/launch_progress.h"

namespace gpudiag {
namespace {

// A copy within the GPU, or a memset, runs in its turn as a kernel does. If it faults, the launch behind it
// is the first not to finish.
const Call* unseen_work_before(const Recording& recording, const Launch& launch) {
  const auto found = std::ranges::find_if(recording.calls, [&](const Call& call) {
    const bool stays_on_the_gpu =
        call.name.starts_with("cuMemset") ||
        (call.name.starts_with("cuMemcpy") && call.name.find("toH") == std::string::npos &&
         call.name.find("Hto") == std::string::npos);
    const std::uint64_t last_finished = launch.breadcrumb ? launch.previous : launch.number - 1;
    return stays_on_the_gpu && !call.error && call.context == launch.context &&
           call.launches_before >= last_finished && call.launches_before < launch.number;
  });
  return found != recording.calls.end() ? &*found : nullptr;
}

// The `suspects` are those of the `unfinished` launches that fit an assert's text, if there is one.
void explain_doubt(const Suspects& suspects, std::size_t unfinished, bool breadcrumbs, bool profiled,
                   Finding& finding) {
  if (!suspects.complete) {
    finding.notes.emplace_back("the launch at fault may be one that the recording no longer holds");
  } else if (suspects.launches.empty()) {
    finding.notes.emplace_back(
        "every recorded launch had finished, so the fault is in other work, such as a copy or a memset");
  } else if (suspects.launches.size() > 1) {
    const std::string fitting =
        unfinished == suspects.launches.size()
            ? ""
            : fmt::format("; {} of them fit the assert's text", words::number(suspects.launches.size()));
    finding.notes.push_back(
        fmt::format("{} launches {}{}, and any one of them may be at fault", words::number(unfinished),
                    breadcrumbs ? "were unfinished" : "had not been waited for", fitting));
  } else if (!suspects.launches[0]->graph || !finding.kernel.value_or(Kernel()).name.empty()) {
    return;
  }
  finding.help.push_back(
      breadcrumbs ? "to name the kernel, run it with `gpudiag exec --mode dump`, or under `compute-sanitizer`"
                  : fmt::format("to name the kernel, run it {}, or with `gpudiag exec --mode trace`",
                                profiled ? "without the profiler" : "again"));
}

// The recording does not say which graph a node went into, so all that were made before are listed, unless an
// assert's text singles one out.
void list_graph_nodes(const ProcessEvidence& evidence, const Recording& recording, Finding& finding) {
  const Kernel replay = finding.kernel.value();
  std::vector<Kernel> nodes;
  std::vector<Kernel> asserting;
  for (const Launch& node : recording.graph_nodes) {
    if (node.number >= replay.launch) continue;
    nodes.push_back(describe_graph_node(evidence, recording, node));
    if (fits_assert(evidence.witnessed.assert_line, node)) asserting.push_back(nodes.back());
  }
  if (asserting.size() != 1) {
    add_candidates(std::move(asserting.empty() ? nodes : asserting), finding);
    return;
  }
  Kernel& kernel = finding.kernel.emplace(std::move(asserting[0]));
  kernel.launch = replay.launch;
  kernel.launch_count = replay.launch_count;
  kernel.repetition = replay.repetition;
  kernel.replayed_from = replay.launched_from;
}

void note_failed_allocation(const ProcessEvidence& evidence, const Recording& recording, Finding& finding) {
  const Kernel& kernel = *finding.kernel;
  const std::string failed = failed_allocation(evidence, recording, kernel.launch.value_or(0));
  const auto null = std::ranges::find_if(kernel.arguments, [](const Argument& argument) {
    return argument.type.ends_with('*') && argument.value == "0x0";
  });
  if (failed.empty() || null == kernel.arguments.end()) return;
  finding.notes.push_back(
      fmt::format("argument {} is null; an allocation of {} had failed, and the program went on",
                  null - kernel.arguments.begin() + 1, failed));
}

Finding fault_finding(const ProcessEvidence& evidence, const Recording& recording, const Call& fault,
                      const CudaError& error) {
  Finding finding{.code = error.code, .blame = error.blame, .time = words::utc(seconds_of(fault))};
  Suspects suspects = unfinished_launches(recording, fault.context);
  const std::size_t unfinished = suspects.launches.size();
  suspects.launches =
      named_by_assert(evidence.witnessed.assert_line, recording, std::move(suspects.launches));
  name_launches(evidence, recording, suspects.launches, suspects.complete, finding);
  if (finding.kernel && finding.kernel->graph) list_graph_nodes(evidence, recording, finding);
  if (!finding.kernel && suspects.complete) finding.operation = shared_operation(evidence, suspects.launches);
  const bool all_finished = suspects.complete && suspects.launches.empty();
  finding.message =
      fmt::format("{} {}", all_finished ? "work on the GPU" : kernel_subject(finding), error.meaning);

  const bool own_launch_call = finding.kernel && suspects.launches[0]->error;
  if (!finding.kernel || own_launch_call) finding.confidence = Confidence::likely;
  if (finding.kernel) note_failed_allocation(evidence, recording, finding);
  if (finding.kernel && unfinished > 1) {
    finding.confidence = Confidence::likely;
    finding.notes.emplace_back(
        "of the launches that were unfinished, it alone is the kernel that the assert's text names");
  }
  const bool may_be_a_copys = finding.kernel && code::kIllegalAddress == finding.code;
  if (const Call* work = may_be_a_copys ? unseen_work_before(recording, *suspects.launches[0]) : nullptr) {
    finding.confidence = Confidence::likely;
    finding.notes.push_back(
        fmt::format("`{}` was queued just before it, and a fault of that would look the same",
                    plain_call_name(work->name)));
  }
  const Witnessed& witnessed = evidence.witnessed;
  if (witnessed.dumps_on)
    finding.notes.emplace_back(
        witnessed.profiled ? "the driver wrote no dump: the program has a profiler, which turns dumps off"
                           : "the driver wrote no dump of this fault");
  explain_doubt(suspects, unfinished, recording.breadcrumbs && !witnessed.dumps_on, witnessed.profiled,
                finding);

  SurfacedAt surfaced = describe_call(evidence, fault);
  if (recording.errors_after_fault != 0) surfaced.repeats = recording.errors_after_fault;
  if (own_launch_call) {
    finding.notes.push_back(fmt::format(
        "its own launch returned error {} with all earlier launches finished, as under CUDA_LAUNCH_BLOCKING",
        error.number));
  } else {
    finding.notes.push_back(fmt::format("error {} surfaced {}in {}{}", surfaced.error,
                                        all_finished ? "" : "later, ", call_text(surfaced),
                                        all_finished ? "" : "; that call is not at fault"));
  }
  finding.surfaced_at = std::move(surfaced);
  finding.help.emplace_back(error.help);
  return finding;
}

}  // namespace

std::optional<Finding> find_unfinished_launch(const ProcessEvidence& evidence, const Recording& recording) {
  const Suspects suspects = unfinished_launches(recording, std::nullopt);
  // Without a breadcrumb, a launch that finished looks the same as one that did not.
  if (std::ranges::none_of(suspects.launches, &Launch::breadcrumb)) return std::nullopt;
  Finding finding{.code = code::kKernelUnfinished, .confidence = Confidence::likely};
  name_launches(evidence, recording, suspects.launches, suspects.complete, finding);
  finding.message = kernel_subject(finding) + " had not finished when the program was stopped";
  finding.help = {"look for a loop or a wait that cannot end"};
  return finding;
}

std::optional<Finding> find_recorded_fault(const ProcessEvidence& evidence, const Recording& recording) {
  const CudaError* error = recording.fault ? find_cuda_error(recording.fault->error.value_or(0)) : nullptr;
  if (error == nullptr) return std::nullopt;
  // Where the driver loses the dump of an assert, it returns only that the launch failed.
  constexpr int kAssert = 710;
  if (code::kLaunchFailure == error->code.name && !evidence.witnessed.assert_line.empty())
    error = find_cuda_error(kAssert);
  return fault_finding(evidence, recording, *recording.fault, *error);
}

Finding finding_for_lost_dump(const ProcessEvidence& evidence) {
  Finding finding{
      .code = code::kLaunchFailure,
      .message = "work on the GPU faulted, and the dump that says how is missing",
      .help = {"the `report.json` that was saved with the evidence has what was read from the dump"}};
  if (const std::optional<Recording>& recording = evidence.recording)
    name_launches(evidence, *recording, unfinished_launches(*recording, std::nullopt).launches, false,
                  finding);
  return finding;
}

SurfacedAt describe_call(const ProcessEvidence& evidence, const Call& call) {
  const CudaError* error = any_cuda_error(call.error.value_or(0));
  return {.call = plain_call_name(call.name),
          .bytes = call.bytes,
          .error = call.error.value_or(0),
          .error_name = std::string(error != nullptr ? error->name : ""),
          .source = source_of(evidence, call.site)};
}

std::string call_text(const SurfacedAt& call) {
  const std::string place = own_place(call.source);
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

}  // namespace gpudiag
