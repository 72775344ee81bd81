#include "rules/launch_facts.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/words.h"
#include "rules/arguments.h"
#include "rules/memory_map.h"
#include "symbols/signature.h"

namespace gpudiag {
namespace {

constexpr std::size_t kMostCandidates = 16;

// What nvcc puts between `kernel<<<...>>>` and the runtime: a stub, inside a host function with the
// kernel's name. Both carry the line of the kernel's definition, not of the launch.
void drop_launch_stubs(Stack& stack, const std::string& kernel) {
  auto caller = std::ranges::find_if(stack, [](const SourceFrame& frame) {
    return frame.function.find("__device_stub_") == std::string::npos;
  });
  if (caller != stack.end() && caller->function == bare_name(kernel)) ++caller;
  stack.erase(stack.begin(), caller);
}

Kernel describe(const ProcessEvidence& evidence, const Recording& recording, const Launch& launch) {
  Kernel kernel{.name = demangle(launch.kernel),
                .graph = launch.graph,
                .launch = launch.number,
                .launch_count = recording.launch_count,
                .launched_from = source_of(evidence, launch.site)};
  if (!launch.untracked) kernel.stream = launch.stream;
  if (launch.graph) return kernel;
  drop_launch_stubs(kernel.launched_from, kernel.name);
  kernel.grid = launch.grid;
  kernel.block = launch.block;
  kernel.shared_bytes = launch.shared_bytes;
  kernel.arguments = typed_arguments(kernel.name, launch.arguments, launch.arguments_complete);
  for (std::size_t i = 0; i < kernel.arguments.size(); ++i) {
    const std::optional<std::uint64_t> pointer = as_pointer(kernel.arguments[i], launch.arguments[i]);
    if (!pointer) continue;
    if (const Allocation* holder = live_allocation(recording, *pointer, launch.number)) {
      kernel.arguments[i].points_to = position_text(*holder, *pointer);
    }
  }
  return kernel;
}

}  // namespace

Stack source_of(const ProcessEvidence& evidence, const ReturnAddresses& site) {
  Stack stack;
  for (const std::uint64_t address : site) {
    const auto known = evidence.call_sites.find(address);
    if (known != evidence.call_sites.end())
      stack.insert(stack.end(), known->second.begin(), known->second.end());
  }
  return stack;
}

void name_launches(const ProcessEvidence& evidence, const Recording& recording,
                   std::span<const Launch* const> launches, bool settled, Finding& finding) {
  if (settled && launches.size() == 1) {
    finding.kernel = describe(evidence, recording, *launches[0]);
    return;
  }
  if (launches.size() > kMostCandidates) {
    finding.notes.push_back(fmt::format("these are the last {} of {} candidates", kMostCandidates,
                                        words::number(launches.size())));
    launches = launches.last(kMostCandidates);
  }
  for (const Launch* launch : launches) finding.candidates.push_back(describe(evidence, recording, *launch));
}

std::string kernel_subject(const Finding& finding) {
  if (finding.kernel && finding.kernel->graph) return "a kernel of a CUDA graph";
  if (!finding.kernel || finding.kernel->name.empty()) return "a kernel";
  return fmt::format("kernel `{}`", bare_name(finding.kernel->name));
}

}  // namespace gpudiag
