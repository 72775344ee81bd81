// The processes of a running job that have started CUDA, as their files show them. gpudiag is the parent of
// one of them at most, so it learns of the others' ends from their rings' locks.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "collect/child/supervisor.h"
#include "collect/stacks/python_process.h"
#include "collect/watch/observation.h"
#include "read/recording/reader.h"
#include "read/stored/job_folder.h"

namespace gpudiag {

struct Watched {
  int pid = 0;
  std::optional<LiveFile> ring;  // Or the marker that says why there is none.
  std::vector<LiveFile> markers;
  fs::path dump;
  Witnessed witnessed;
  Pulse pulse;
  Clock::time_point last_progress = Clock::now();  // Being idle counts.
  std::optional<Clock::time_point> last_finish;    // Of a launch.
  Clock::time_point last_activity = Clock::now();  // It launched, copied or finished something.
  std::optional<Clock::time_point> faulted_since;

  Clock::time_point last_glance;
  bool was_searched_for_python = false;
  std::optional<PythonProcess> python;
  bool ended = false;
  bool replaced = false;  // It called exec, which is no failure.
  fs::path folder;        // Its evidence, once it has any.

  [[nodiscard]] const LiveFile* marker(std::string_view kind) const;
  // It has faulted, or has begun to exit.
  [[nodiscard]] bool is_leaving() const;
  [[nodiscard]] std::optional<Recording> recording() const;

  // From its markers. Empty while it is running.
  [[nodiscard]] std::optional<Outcome> outcome() const;
};

class ProcessTable {
 public:
  // A program of `one` process is gpudiag's own child, so all the files are its, and its end is known anyway.
  enum class Count { one, any };

  ProcessTable(fs::path live_folder, fs::path incoming, Count count = Count::any)
      : live_folder_(std::move(live_folder)), incoming_(std::move(incoming)), count_(count) {}

  // Takes in what has happened since the last call. Returns the markers of no process that started CUDA.
  std::vector<LiveFile> update();

  // Removes its files from the live folder.
  void forget(const Watched& process);

  [[nodiscard]] bool dump_is_growing() const;

  // Its result checks. One that names no running process goes to whichever asks first.
  [[nodiscard]] std::vector<fs::path> checks_of(const Watched& process) const;

  std::map<int, Watched>& processes() { return processes_; }

 private:
  void take_in(const LiveFile& file);
  Watched& entry(int pid);

  fs::path live_folder_;
  fs::path incoming_;
  Count count_;
  std::map<int, Watched> processes_;
};

}  // namespace gpudiag
