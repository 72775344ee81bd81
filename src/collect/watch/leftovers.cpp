#include "collect/watch/leftovers.h"

#include <fmt/format.h>

#include "base/host_list.h"
#include "base/scratch_folder.h"
#include "base/words.h"
#include "contract/live_folder.h"
#include "read/stored/stacks_file.h"

namespace gpudiag {

std::vector<JobProcess> collect_leftovers(const fs::path& folder, Job& job, const ProcessRules& rules) {
  const Result<ScratchFolder> scratch = ScratchFolder::create();
  const bool here = job.host == host_name() && is_there(job.live_folder);
  if (!here) {
    job.gaps.push_back(
        {"the recordings of the processes that were running",
         fmt::format("gpudiag did not finish; they were in `{}` on {}", job.live_folder, job.host)});
  }
  if (!scratch) job.gaps.push_back({"the processes that were running", scratch.error().message});
  if (!scratch) return {};
  ProcessTable table(here ? job.live_folder : "", folder / job_file::kIncoming);
  table.update();
  Collector collector(scratch->path(), job, {.rules = rules, .borrow = true});
  for (auto& [pid, process] : table.processes()) {
    process.witnessed.ended_at.reset();
    if (here && !process.ended) process.witnessed.ended_at = words::unix_seconds();
    if (const LiveFile* stacks = process.marker(live::kStacks))
      process.witnessed.stacks = read_stacks(stacks->path);
    if (process.ended || !here)
      process.witnessed.host_memory.clear();  // The id may be another process's by now.
    process.replaced = false;
    collector.finish(table, process, process.outcome());
  }
  return collector.processes();
}

}  // namespace gpudiag
