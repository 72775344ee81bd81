#include "collect/watch/hangs.h"

#include <fcntl.h>

#include <algorithm>

#include "base/descriptor.h"
#include "contract/live_folder.h"
#include "model/launch_progress.h"

namespace gpudiag {
namespace {

bool only_waits(const Watched* process) {
  const std::optional<Recording> recording = process->recording();
  return recording && waits_in_collective(*recording);
}

}  // namespace

std::vector<Watched*> hung_processes(ProcessTable& table, std::chrono::milliseconds limit) {
  std::vector<Watched*> stalled;
  bool others_work = false;
  for (auto& [pid, process] : table.processes()) {
    if (process.ended || process.pulse.faulted || !process.dump.empty()) continue;
    if (process.pulse.busy && Clock::now() - process.last_progress >= limit) {
      stalled.push_back(&process);
    } else {
      others_work |=
          process.pulse.busy || (process.last_finish && Clock::now() - *process.last_finish < limit);
    }
  }
  // While a peer's GPU is at work, it may yet join the collective.
  if (others_work && std::ranges::all_of(stalled, only_waits)) return {};
  return stalled;
}

bool has_stalled(ProcessTable& table, std::chrono::milliseconds limit, Clock::time_point& last_activity) {
  for (const auto& [pid, process] : table.processes()) {
    // One that could not be recorded may be at work.
    const bool is_unseen = !process.ended && process.ring && process.ring->kind != live::kRing;
    last_activity = std::max(last_activity, is_unseen ? Clock::now() : process.last_activity);
  }
  return Clock::now() - last_activity >= limit && !table.dump_is_growing();
}

bool is_worth_a_dump(const Watched& process) {
  return process.marker(kDumpPipe) != nullptr && !only_waits(&process);
}

bool ask_for_dump(const Watched& process) {
  const Descriptor file(open(process.marker(kDumpPipe)->path.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
  return file && write(file.get(), "1\n", 2) > 0;
}

}  // namespace gpudiag
