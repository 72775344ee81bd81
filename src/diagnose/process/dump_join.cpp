#include "diagnose/process/dump_join.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/words.h"
#include "diagnose/process/launch_facts.h"
#include "model/guilty_launch.h"
#include "model/launch_progress.h"
#include "read/symbols/source_text.h"

namespace gpudiag {
namespace {

// A kernel whose name found no room in the recording can still be told by all the rest.
bool fits(const Launch& launch, const Grid& grid) {
  const bool named =
      launch.kernel.empty() ? grid.grid && !launch.arguments.empty() : launch.kernel == grid.kernel;
  return !launch.graph && named && launch.grid == grid.grid.value_or(launch.grid) &&
         launch.block == grid.block.value_or(launch.block) && has_arguments(launch, grid.arguments);
}

// The innermost frames that the stacks share, if a line of the user's is among them.
Stack shared_frames(const std::vector<Kernel>& kernels, Stack Kernel::* member) {
  Stack shared = kernels.at(0).*member;
  for (const Kernel& kernel : kernels) {
    const Stack& stack = kernel.*member;
    shared.erase(std::ranges::mismatch(shared, stack).in1, shared.end());
  }
  const auto has_own_line = [&](const Kernel& kernel) {
    return own_place(kernel.*member) == own_place(shared);
  };
  return std::ranges::all_of(kernels, has_own_line) ? shared : Stack();
}

template <typename T>
T if_shared(const std::vector<Kernel>& kernels, T Kernel::* member) {
  const auto same = [&](const Kernel& kernel) { return kernel.*member == kernels[0].*member; };
  return std::ranges::all_of(kernels, same) ? kernels.at(0).*member : T{};
}

std::vector<Kernel> describe_all(const ProcessEvidence& evidence, const Recording& recording,
                                 const Matches& matches) {
  std::vector<Kernel> replays;
  replays.reserve(matches.graph_launches.size());
  for (const Launch* launch : matches.graph_launches)
    replays.push_back(describe_launch(evidence, recording, *launch));
  std::vector<Kernel> kernels;
  for (const Launch* node : matches.graph_nodes) {
    Kernel& kernel = kernels.emplace_back(describe_graph_node(evidence, recording, *node));
    kernel.launch = if_shared(replays, &Kernel::launch);
    kernel.stream = if_shared(replays, &Kernel::stream);
    kernel.repetition = if_shared(replays, &Kernel::repetition);
    kernel.test = if_shared(replays, &Kernel::test);
    kernel.replayed_from = shared_frames(replays, &Kernel::launched_from);
  }
  for (const Launch* launch : matches.launches)
    kernels.push_back(describe_launch(evidence, recording, *launch));
  return kernels;
}

void explain_several(const Matches& matches, const Grid& grid, std::vector<Kernel> kernels,
                     Finding& finding) {
  const bool one_place = !finding.kernel->launched_from.empty() &&
                         if_shared(kernels, &Kernel::launched_from) == kernels[0].launched_from;
  finding.notes.push_back(fmt::format("{} launches that may have been running have this kernel{}{}",
                                      words::number(kernels.size()), grid.grid ? ", shape and arguments" : "",
                                      one_place ? ", all from this one place" : ""));
  const auto hinted = std::ranges::find(matches.launches, grid.id, &Launch::least_grid_id);
  if (hinted != matches.launches.end()) {
    finding.notes.back() += fmt::format("; the grid id suggests launch {}", words::number((*hinted)->number));
  }
  if (one_place) return;
  add_candidates(std::move(kernels), finding);
  if (matches.graph_nodes.empty())
    finding.help.emplace_back("to settle which launch it is, run it with `gpudiag exec --mode trace`");
}

}  // namespace

const Launch* Matches::latest() const {
  const Launch* direct = launches.empty() ? nullptr : launches.back();
  const Launch* graph = graph_nodes.empty() ? nullptr : graph_launches.back();
  return graph == nullptr || (direct != nullptr && direct->number > graph->number) ? direct : graph;
}

Matches find_matches(const Recording& recording, const Grid& grid) {
  Matches matches;
  std::vector<std::uint64_t> tracked_streams;
  for (const Launch& launch : recording.launches) {
    if (launch.finished || !may_have_run(launch)) continue;
    // With breadcrumbs, only a stream's first unfinished launch has begun.
    if (std::ranges::count(tracked_streams, launch.stream) != 0) continue;
    if (launch.breadcrumb) tracked_streams.push_back(launch.stream);
    if (launch.graph) matches.graph_launches.push_back(&launch);
    if (fits(launch, grid) && launch.least_grid_id <= grid.id.value_or(UINT64_MAX))
      matches.launches.push_back(&launch);
  }
  for (const Launch& node : recording.graph_nodes) {
    if (!matches.graph_launches.empty() && node.number < matches.graph_launches.back()->number &&
        fits(node, grid))
      matches.graph_nodes.push_back(&node);
  }
  // A kernel whose last store faulted has no grid left, and can seem to have finished.
  if (matches.latest() == nullptr && !grid.id && matches.graph_launches.empty()) {
    for (const Launch& launch : recording.launches) {
      if (may_have_run(launch) && fits(launch, grid)) matches.launches.push_back(&launch);
    }
  }
  return matches;
}

void name_matches(const ProcessEvidence& evidence, const Recording& recording, const Matches& matches,
                  const Grid& grid, Finding& finding) {
  Kernel& kernel = finding.kernel.value();
  const Launch* latest = matches.latest();
  place_arguments(evidence, latest != nullptr ? latest->number : recording.launch_count + 1, grid.arguments,
                  kernel);
  if (latest == nullptr) {
    finding.notes.emplace_back(!matches.graph_launches.empty()
                                   ? "no recorded launch fits it; a CUDA graph was running, and it may be a "
                                     "node that was not recorded"
                                   : "no recorded launch fits it; another kernel may have launched it, or "
                                     "its record was overwritten");
    return;
  }
  std::vector<Kernel> kernels = describe_all(evidence, recording, matches);
  kernel.graph = if_shared(kernels, &Kernel::graph);
  kernel.launch = if_shared(kernels, &Kernel::launch);
  if (kernel.launch) kernel.launch_count = recording.launch_count;
  kernel.stream = if_shared(kernels, &Kernel::stream);
  kernel.shared_bytes = if_shared(kernels, &Kernel::shared_bytes);
  kernel.no_python_frame = if_shared(kernels, &Kernel::no_python_frame);
  kernel.launched_from = shared_frames(kernels, &Kernel::launched_from);
  kernel.replayed_from = if_shared(kernels, &Kernel::replayed_from);
  kernel.python_stack = if_shared(kernels, &Kernel::python_stack);
  kernel.forward_stack = if_shared(kernels, &Kernel::forward_stack);
  kernel.backward_of = if_shared(kernels, &Kernel::backward_of);
  kernel.repetition = if_shared(kernels, &Kernel::repetition);
  kernel.test = if_shared(kernels, &Kernel::test);
  kernel.cell = if_shared(kernels, &Kernel::cell);
  if (!grid.grid) {
    kernel.grid = if_shared(kernels, &Kernel::grid);
    kernel.block = if_shared(kernels, &Kernel::block);
    if (kernels.size() == 1) kernel.arguments = kernels[0].arguments;
  }
  if (!matches.graph_launches.empty() && !recording.graph_nodes_complete)
    finding.notes.emplace_back("a node of a graph that is no longer on record may fit it too");
  if (kernels.size() > 1) explain_several(matches, grid, std::move(kernels), finding);
}

}  // namespace gpudiag
