#include "diagnose/process/fault_context.h"

#include <algorithm>

#include "base/pattern.h"
#include "base/words.h"
#include "diagnose/process/launch_facts.h"
#include "diagnose/process/python_facts.h"
#include "knowledge/codes.h"
#include "knowledge/cuda_errors.h"
#include "knowledge/known_asserts.h"
#include "read/symbols/signature.h"

namespace gpudiag {
namespace {

constexpr int kAssertError = 710;
const Pattern kAssertLine =
    R"(:\d+: (?:(?P<function>.*): )?block: \[(?P<block>\d+).*?thread: \[(?P<thread>\d+).* Assertion `(?P<condition>.*)` failed)";

struct Abort {
  std::string_view reason;
  std::string_view why;
};

constexpr auto kAborts = std::to_array<Abort>({
    {"driver", "only on driver 580 is a process known to outlive a dump safely"},
    {"nccl", "it had made an NCCL communicator, and could have sent its peers bad data"},
    {"nvshmem", "it had started NVSHMEM, and could have sent its peers bad data"},
    {"mpi", "it had started MPI, and could have sent its peers bad data"},
    {"not-arranged", "the driver could not be given the settings that let it live"},
    {"context-lived", "its work on the GPU could not be ended in any other way"},
    {"driver-crashed", "the driver crashed after the dump"},
});

void explain_abort(const ProcessEvidence& evidence, Finding& finding) {
  const Witnessed& witnessed = evidence.witnessed;
  const auto* abort = std::ranges::find(kAborts, witnessed.abort_reason, &Abort::reason);
  if (abort == kAborts.end() || !witnessed.dumped_at || witnessed.stalled_seconds) return;
  finding.notes.push_back("gpudiag aborted the process, so its own error handling did not run: " +
                          std::string(abort->why));
  finding.help.emplace_back("to let the process see its error, use `--mode trace`");
}

}  // namespace

void add_assertion(std::string condition, Finding& finding) {
  if (code::kDeviceAssert != finding.code || !finding.assertion.empty() || condition.empty()) return;
  finding.assertion = std::move(condition);
  const auto general = std::ranges::find(finding.help, find_cuda_error(kAssertError)->help);
  if (general == finding.help.end()) return;
  const std::optional<AssertMeaning> known = meaning_of_assert(finding.assertion);
  *general = known ? known->help : "find why the kernel's input breaks that condition";
  if (known) finding.notes.insert(finding.notes.begin(), known->meaning);
}

void add_fault_context(const ProcessEvidence& evidence, Finding& finding) {
  add_assertion(kAssertLine.capture(evidence.witnessed.assert_line, "condition"), finding);
  if (finding.kernel) finding.operation = operation_of(evidence, *finding.kernel);
  if (finding.instruction && !has_line(finding.source)) {
    if (std::string advice = advice_on_line_info(finding); !advice.empty())
      finding.help.push_back(std::move(advice));
  }
  explain_abort(evidence, finding);
  finding.software = evidence.software;
}

bool fits_assert(const std::string& line, const Launch& launch) {
  const std::optional<Match> said = kAssertLine.find(line);
  if (!said) return false;
  const std::string function = " " + (*said)["function"] + "(";
  const std::string name = bare_name(demangle(launch.kernel));
  const std::string last = name.substr(name.rfind(':') + 1) + "(";
  const bool is_named =
      function.find(" " + last) != std::string::npos || function.find(":" + last) != std::string::npos;
  return (is_named || is_known_to_assert(launch.kernel, (*said)["condition"])) &&
         words::to_number<std::uint32_t>((*said)["block"]) < launch.grid[0] &&
         words::to_number<std::uint32_t>((*said)["thread"]) < launch.block[0];
}

std::vector<const Launch*> named_by_assert(const std::string& line, const Recording& recording,
                                           std::vector<const Launch*> launches) {
  const auto fits = [&](const Launch& launch) { return fits_assert(line, launch); };
  const bool may_be_in_a_graph = std::ranges::any_of(recording.graph_nodes, fits);
  std::vector<const Launch*> named = launches;
  std::erase_if(named,
                [&](const Launch* launch) { return launch->graph ? !may_be_in_a_graph : !fits(*launch); });
  return named.empty() ? std::move(launches) : std::move(named);
}

}  // namespace gpudiag
