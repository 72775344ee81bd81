#include "collect/watch/watch.h"

#include <sys/inotify.h>

#include "contract/live_folder.h"

namespace gpudiag {
namespace {

// A link to the folder for dumps, since the driver would expand any % in that folder's own path.
constexpr const char* kDumpLink = "dumps";

Observation with_folders(Observation observation, const fs::path& live, const fs::path& evidence) {
  observation.live_folder = live;
  observation.dump_file = live / kDumpLink / "%p.core";
  observation.check_folder = evidence / job_file::kIncoming;
  return observation;
}

}  // namespace

Result<std::unique_ptr<Watch>> Watch::start(const fs::path& folder, Job& job, WatchOptions options) {
  // Of a job whose gpudiag is killed, `explain` can still read the rings.
  const auto orphan = options.count == ProcessTable::Count::any ? ScratchFolder::Orphan::lasting
                                                                : ScratchFolder::Orphan::brief;
  Result<ScratchFolder> live = ScratchFolder::create(kSharedMemory, orphan);
  // A ring works on a disk too, though breadcrumbs do not.
  if (!live) live = ScratchFolder::create(ScratchFolder::temporary_folder(), orphan);
  if (!live) return live.error();
  std::error_code code;
  fs::create_directories(folder / job_file::kIncoming, code);
  if (code) return file_error("make", folder, code);
  fs::create_symlink(folder / job_file::kIncoming, live->path() / kDumpLink, code);
  if (code) return file_error("write to", live->path(), code);
  return std::make_unique<Watch>(folder, std::move(*live), job, std::move(options));
}

Watch::Watch(const fs::path& folder, ScratchFolder live, Job& job, WatchOptions options)
    : live_(std::move(live)),
      job_(job),
      observation_(with_folders(std::move(options.observation), live_.path(), folder)),
      table_(live_.path(), folder / job_file::kIncoming, options.count),
      collector_(folder, job, options.keeping, observation_.guard_alignment.has_value()),
      visits_(observation_, std::move(options.keeping), job),
      changes_(inotify_init1(IN_CLOEXEC | IN_NONBLOCK)) {
  // Only to wake sooner: a dump is written in milliseconds, and the process's memory map is gone after it.
  inotify_add_watch(changes_.get(), live_.path().c_str(), IN_MOVED_TO | IN_CLOSE_WRITE);
  inotify_add_watch(changes_.get(), observation_.check_folder.c_str(), IN_CREATE);
}

bool Watch::look() {
  for (std::array<char, 4096> events{}; read(changes_.get(), events.data(), events.size()) > 0;) {
  }
  for (const LiveFile& marker : table_.update()) {
    (marker.kind == live::kWanted ? job_.driver_wanted : job_.version_asked) = true;
    std::error_code ignored;
    fs::remove(marker.path, ignored);
  }
  visits_.attend(table_);
  return table_.dump_is_growing();
}

void Watch::finish(Watched& process, const std::optional<Outcome>& outcome) {
  collector_.finish(table_, process, outcome);
  table_.forget(process);
}

std::vector<Watched*> Watch::processes() {
  std::vector<Watched*> all;
  for (auto& [pid, process] : table_.processes()) all.push_back(&process);
  return all;
}

void Watch::remove_incoming() const {
  std::error_code ignored;
  fs::remove_all(observation_.check_folder, ignored);
}

}  // namespace gpudiag
