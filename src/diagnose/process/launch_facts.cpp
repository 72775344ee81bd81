#include "diagnose/process/launch_facts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/words.h"
#include "diagnose/process/arguments.h"
#include "diagnose/process/memory_map.h"
#include "diagnose/process/python_facts.h"
#include "read/symbols/signature.h"
#include "read/symbols/source_text.h"

namespace gpudiag {
namespace {

constexpr std::size_t kMostCandidates = 16;
constexpr std::size_t kPreceding = 3;

// What nvcc puts between `kernel<<<...>>>` and the runtime: a stub, inside a host function with the
// kernel's name. Both carry the line of the kernel's definition, not of the launch.
void drop_launch_stubs(Stack& stack, const std::string& kernel) {
  auto caller = std::ranges::find_if_not(stack, is_launch_stub, &SourceFrame::function);
  // Debug information may name it without its namespace.
  const std::string name = bare_name(kernel);
  if (caller != stack.end() && (caller->function == name || name.ends_with("::" + caller->function)))
    ++caller;
  stack.erase(stack.begin(), caller);
}

std::string pointers_inside(const Recording& recording, std::uint64_t launch, const Bytes& value) {
  constexpr std::size_t kMostShown = 3;
  std::vector<std::string> pointers;
  for (const std::uint64_t word : words_of(value)) {
    const Allocation* holder =
        pointers.size() < kMostShown ? live_allocation(recording, word, launch) : nullptr;
    if (holder != nullptr)
      pointers.push_back(fmt::format("{}, {}", words::hex(word), position_text(*holder, word)));
  }
  return fmt::to_string(fmt::join(pointers, "; "));
}

// A report keeps whole stacks only for the guilty launch.
void drop_details(Kernel& kernel) {
  kernel.python_stack.clear();
  const SourceFrame* forward = own_frame(kernel.forward_stack);
  kernel.forward_stack = forward != nullptr ? Stack{*forward} : Stack();
  kernel.cell.clear();
}

}  // namespace

const KernelSource* source_of_kernel(const ProcessEvidence& evidence, const Kernel& kernel) {
  const auto found = std::ranges::find_if(evidence.kernel_sources, [&](const KernelSource& source) {
    return demangle(source.kernel) == kernel.name;
  });
  return found != evidence.kernel_sources.end() ? &*found : nullptr;
}

// Triton adds up to two null pointers of its own, and compiles in an integer that is 1.
void name_arguments(const KernelSource& source, std::vector<Argument>& arguments) {
  std::size_t own = arguments.size();
  for (int added = 0; source.types.empty() && added < 2 && own != 0; ++added) {
    if (arguments[own - 1].bytes == sizeof(std::uint64_t) && arguments[own - 1].value == "0x0") --own;
  }
  if (own != source.names.size()) return;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    arguments[i].hidden = i >= own;
    if (i < own) arguments[i].name = source.names[i];
    if (i < source.types.size() && arguments[i].type.empty()) arguments[i].declared_type = source.types[i];
  }
}

Stack source_of(const ProcessEvidence& evidence, const ReturnAddresses& site) {
  Stack stack;
  const auto add = [&](const auto& known, const auto& key) {
    if (const auto found = known.find(key); found != known.end())
      stack.insert(stack.end(), found->second.begin(), found->second.end());
  };
  for (std::size_t i = 0; i < site.size(); ++i) {
    if (i != 0) add(evidence.call_sites.tail_calls, std::pair(site[i - 1], site[i]));
    add(evidence.call_sites.lines, site[i]);
  }
  if (own_frame(stack) != nullptr)
    std::erase_if(stack,
                  [](const SourceFrame& frame) { return !frame.line && frame.function != kLostFrame; });
  return stack;
}

bool has_line(const Stack& stack) {
  return std::ranges::any_of(stack, [](const SourceFrame& frame) { return frame.line.has_value(); });
}

std::string own_place(const Stack& stack) {
  if (const SourceFrame* frame = own_frame(stack)) return words::place(*frame);
  return stack.empty() ? "" : fmt::format("`{}`", stack[0].function);
}

Kernel describe_launch(const ProcessEvidence& evidence, const Recording& recording, const Launch& launch) {
  Kernel kernel{.name = demangle(launch.kernel),
                .graph = launch.graph,
                .launch = launch.number,
                .launch_count = recording.launch_count,
                .launched_from = source_of(evidence, launch.site),
                .no_python_frame = launch.no_python_frame};
  if (launch.stream != 0) kernel.stream = launch.stream;
  if (launch.repetition != 0) kernel.repetition = launch.repetition;
  add_python_facts(evidence, launch, kernel);
  if (launch.graph) return kernel;
  drop_launch_stubs(kernel.launched_from, kernel.name);
  kernel.grid = launch.grid;
  kernel.block = launch.block;
  kernel.shared_bytes = launch.shared_bytes;
  kernel.arguments = typed_arguments(kernel.name, launch.arguments, launch.arguments_complete);
  place_arguments(evidence, launch.number, launch.arguments, kernel);
  return kernel;
}

Kernel describe_graph_node(const ProcessEvidence& evidence, const Recording& recording, const Launch& node) {
  Kernel kernel = describe_launch(evidence, recording, node);
  kernel.graph = true;
  kernel.launch = kernel.launch_count = kernel.repetition = std::nullopt;
  place_arguments(evidence, recording.launch_count, node.arguments, kernel);
  return kernel;
}

void place_arguments(const ProcessEvidence& evidence, std::uint64_t launch, const std::vector<Bytes>& values,
                     Kernel& kernel) {
  const Recording& recording = evidence.recording.value();
  for (std::size_t i = 0; i < std::min(kernel.arguments.size(), values.size()); ++i) {
    Argument& argument = kernel.arguments[i];
    const std::optional<std::uint64_t> pointer = as_pointer(argument, values[i]);
    argument.points_to.clear();
    if (!pointer) {
      argument.holds = pointers_inside(recording, launch, values[i]);
      continue;
    }
    if (const Allocation* holder = live_allocation(recording, *pointer, launch)) {
      argument.points_to = position_text(*holder, *pointer);
      const std::string place =
          holder->kind == Allocation::Kind::tensor ? own_place(source_of(evidence, holder->site)) : "";
      if (!place.empty()) argument.points_to += " made at " + place;
    } else if (const Allocation* freed = freed_allocation(recording, *pointer, launch)) {
      argument.points_to = position_text(*freed, *pointer) + " that had been freed";
    }
  }
}

void name_launches(const ProcessEvidence& evidence, const Recording& recording,
                   std::span<const Launch* const> launches, bool settled, Finding& finding) {
  std::vector<Kernel> kernels(launches.size());
  for (std::size_t i = launches.size() - std::min(launches.size(), kMostCandidates); i < launches.size(); ++i)
    kernels[i] = describe_launch(evidence, recording, *launches[i]);
  if (settled && kernels.size() == 1) {
    finding.kernel = std::move(kernels[0]);
  } else {
    add_candidates(std::move(kernels), finding);
  }
}

void add_candidates(std::vector<Kernel> kernels, Finding& finding) {
  if (kernels.size() > kMostCandidates) {
    finding.notes.push_back(fmt::format("these are the last {} of {} candidates", kMostCandidates,
                                        words::number(kernels.size())));
    kernels.erase(kernels.begin(), kernels.end() - kMostCandidates);
  }
  for (Kernel& kernel : kernels) drop_details(kernel);
  finding.candidates = std::move(kernels);
}

namespace {

void add_timeline(const Recording& recording, Finding& finding) {
  constexpr std::uint64_t kEachSide = 8;
  std::uint64_t middle = finding.kernel ? finding.kernel->launch.value_or(0) : 0;  // Launches count from 1.
  if (middle == 0 && !finding.candidates.empty()) middle = finding.candidates[0].launch.value_or(0);
  for (const Launch& launch : recording.launches) {
    if (middle == 0 || launch.number + kEachSide < middle || launch.number > middle + kEachSide) continue;
    finding.timeline.push_back({launch.number, launch.stream,
                                launch.graph ? "a CUDA graph" : bare_name(demangle(launch.kernel)),
                                launch.finished});
  }
  if (finding.surfaced_at && recording.fault)
    finding.surfaced_at->after_launch = recording.fault->launches_before;
}

void explain_what_an_old_driver_withholds(const Kernel& kernel, Finding& finding) {
  if (kernel.graph && kernel.name.empty()) return;
  if (kernel.name.empty()) {
    finding.notes.emplace_back(
        "the kernel's name is missing: a driver before 545 cannot give it, and the program was not seen to "
        "look it up");
  }
  if (kernel.arguments.empty() && !kernel.name.ends_with("()")) {
    finding.notes.emplace_back(
        "the launch's arguments are missing: a driver before 550 cannot say where they lie in memory");
  }
}

}  // namespace

void add_surroundings(const ProcessEvidence& evidence, const Recording& recording, Finding& finding) {
  add_timeline(recording, finding);
  if (!finding.kernel) return;
  Kernel& kernel = *finding.kernel;
  if (const KernelSource* source = source_of_kernel(evidence, kernel))
    name_arguments(*source, kernel.arguments);
  for (const Launch& launch : recording.launches) {
    if (!kernel.launch || launch.number >= *kernel.launch || launch.number + kPreceding < *kernel.launch)
      continue;
    Kernel& before = finding.preceding.emplace_back(describe_launch(evidence, recording, launch));
    before.arguments.clear();
    before.launch_count.reset();
    drop_details(before);
  }
  if (!recording.has_arguments) explain_what_an_old_driver_withholds(kernel, finding);
  if (!kernel.forward_stack.empty()) return;
  if (kernel.no_python_frame) {
    finding.notes.emplace_back(
        "the launch has no Python frame: it came from a thread that runs no Python, as PyTorch's backward "
        "pass does");
  } else if (!kernel.launched_from.empty() && kernel.launched_from[0].function == kLostFrame) {
    finding.notes.emplace_back(
        "the host line may be only a call that led to the launch: a function that ends in one leaves no "
        "frame");
    finding.help.emplace_back(
        "for the launch's own line, build with `-Xcompiler -fno-optimize-sibling-calls`");
  } else if (kernel.launch && own_frame(kernel.launched_from) == nullptr) {
    finding.help.emplace_back("for the host line that launched it, build the program with `-g`");
  }
}

std::string kernel_subject(const Finding& finding) {
  if (finding.kernel && !finding.kernel->name.empty())
    return fmt::format("kernel `{}`", bare_name(finding.kernel->name));
  return finding.kernel && finding.kernel->graph ? "a kernel of a CUDA graph" : "a kernel";
}

}  // namespace gpudiag
