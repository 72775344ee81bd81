#include "model/launch_progress.h"

#include <algorithm>

#include "contract/recording_format.h"

namespace gpudiag {
namespace {

void add_stream(const Recording& recording, const StreamProgress& stream, Suspects& suspects) {
  std::uint64_t reached = stream.completed;
  for (const Launch& launch : recording.launches) {
    if (reached >= stream.submitted) return;
    if (launch.untracked || launch.context != stream.context || launch.stream != stream.stream ||
        launch.number <= reached || !may_have_run(launch)) {
      continue;
    }
    if (launch.previous != reached) break;  // The record of the launch between was overwritten or cut off.
    suspects.launches.push_back(&launch);
    if (launch.breadcrumb) return;  // Had it finished, we would know; so nothing behind it began.
    reached = launch.number;
  }
  if (reached < stream.submitted) suspects.complete = false;
}

}  // namespace

bool may_have_run(const Launch& launch) { return !launch.error || format::is_sticky(*launch.error); }

Suspects unfinished_launches(const Recording& recording, std::optional<std::uint32_t> context) {
  // A call that fails with no context of its own says nothing about which context faulted.
  const bool known =
      std::ranges::any_of(recording.launches, [&](const Launch& l) { return l.context == context; });
  // A green context faults with its GPU's primary one.
  const auto shares_its_gpu = [&](std::uint32_t other) {
    const auto own = recording.gpus.find(context.value_or(0));
    return own != recording.gpus.end() && recording.gpus.contains(other) &&
           recording.gpus.at(other) == own->second;
  };
  const auto searched = [&](std::uint32_t other) {
    return !known || other == context || shares_its_gpu(other);
  };
  Suspects suspects{.complete = recording.progress_complete};
  for (const StreamProgress& stream : recording.streams) {
    if (searched(stream.context)) add_stream(recording, stream, suspects);
  }
  for (const Launch& launch : recording.launches) {
    if (launch.untracked && !launch.finished && may_have_run(launch) && searched(launch.context)) {
      suspects.launches.push_back(&launch);
    }
  }

  // A launch call that returned the error is itself guilty only if launches block and nothing else was.
  const auto returned_error = [](const Launch* launch) { return launch->error.has_value(); };
  if (!suspects.complete || !std::ranges::all_of(suspects.launches, returned_error)) {
    std::erase_if(suspects.launches, returned_error);
  }
  std::ranges::sort(suspects.launches, {}, &Launch::number);
  return suspects;
}

bool is_collective(std::string_view kernel) {
  return kernel.find("ncclDevKernel") != kernel.npos || kernel.find("ncclKernel") != kernel.npos;
}

bool needs_other_ranks(std::string_view kernel) {
  return is_collective(kernel) || kernel.find("nvshmem") != kernel.npos;
}

bool waits_in_collective(const Recording& recording) {
  const std::vector<const Launch*> unfinished = unfinished_launches(recording, std::nullopt).launches;
  return recording.breadcrumbs && !unfinished.empty() && is_collective(unfinished[0]->kernel);
}

}  // namespace gpudiag
