#include "collect/watch/process_table.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "base/descriptor.h"
#include "base/enum_names.h"
#include "base/pattern.h"
#include "base/words.h"
#include "collect/child/process_tree.h"
#include "contract/live_folder.h"

namespace gpudiag {
namespace {

constexpr double kGrowingSeconds = 2;
constexpr double kLongestDumpSeconds = 60;
constexpr std::size_t kMostRanges = 8192;

double modified_at(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return words::unix_seconds();
  return static_cast<double>(status.st_mtim.tv_sec) + static_cast<double>(status.st_mtim.tv_nsec) / 1e9;
}

int leading_number(const fs::path& path) {
  int number = 0;
  std::istringstream(path.filename()) >> number;
  return number;
}

bool is_locked(const fs::path& ring) {
  const Descriptor file(open(ring.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  return file && flock(file.get(), LOCK_SH | LOCK_NB) != 0;
}

// Device memory has its addresses reserved in the host too, but unreadable or backed by the driver.
std::vector<AddressRange> host_memory_of(int pid) {
  std::vector<AddressRange> ranges;
  std::ifstream maps(fmt::format("/proc/{}/maps", pid));
  for (std::string line; ranges.size() < kMostRanges && std::getline(maps, line);) {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    char dash = 0;
    std::string rights;
    std::istringstream(line) >> std::hex >> begin >> dash >> end >> rights;
    if (!rights.starts_with('r') || line.find(" /dev/nvidia") != std::string::npos) continue;
    if (!ranges.empty() && ranges.back().last + 1 == begin) {
      ranges.back().last = end - 1;
    } else {
      ranges.push_back({begin, end - 1});
    }
  }
  return ranges;
}

std::vector<std::string> libraries_of(int pid) {
  const Pattern library = R"( (?P<path>/.*/lib(?:cudnn|nccl|c10)\.so[.\d]*)$)";
  std::vector<std::string> paths;
  std::ifstream maps(fmt::format("/proc/{}/maps", pid));
  for (std::string line; std::getline(maps, line);) {
    if (std::string path = library.capture(line, "path");
        !path.empty() && std::ranges::count(paths, path) == 0)
      paths.push_back(std::move(path));
  }
  return paths;
}

std::string name_of_reason(int reason) {
  constexpr auto kNames =
      name_list("", "driver", "nccl", "nvshmem", "mpi", "not-arranged", "context-lived", "driver-crashed");
  return std::string(reason >= 0 && reason < std::ssize(kNames) ? kNames.at(static_cast<std::size_t>(reason))
                                                                : "");
}

void check_on(Watched& process) {
  if (process.ended) return;
  const bool has_ring = process.ring && process.ring->kind == live::kRing;
  process.ended = has_ring ? !is_locked(process.ring->path)
                           : process.marker(live::kExited) != nullptr || !is_running(process.pid);
  if (process.ended) {
    process.witnessed.ended_at = words::unix_seconds();
    // A process that is exiting has lost all of its memory by the time that it loses the lock.
    process.replaced =
        has_ring && process.marker(live::kExited) == nullptr && !host_memory_of(process.pid).empty();
    return;
  }
  if (!has_ring) return;
  const Result<MappedFile> ring = MappedFile::open(process.ring->path);
  const Pulse pulse = ring ? read_pulse(ring->bytes()) : Pulse();
  if (!pulse.busy || !process.pulse.busy || pulse.progress != process.pulse.progress)
    process.last_progress = Clock::now();
  if (pulse.progress != process.pulse.progress) process.last_finish = Clock::now();
  if (pulse.activity != process.pulse.activity || pulse.is_blind) process.last_activity = Clock::now();
  if (pulse.faulted && !process.pulse.faulted && !process.witnessed.survived_error) {
    process.faulted_since = Clock::now();
    if (process.witnessed.libraries.empty()) process.witnessed.libraries = libraries_of(process.pid);
  }
  process.pulse = pulse;
}

}  // namespace

const LiveFile* Watched::marker(std::string_view kind) const {
  const auto found = std::ranges::find(markers, kind, &LiveFile::kind);
  return found != markers.end() ? &*found : nullptr;
}

bool Watched::is_leaving() const {
  return pulse.faulted || !dump.empty() || marker(live::kExited) != nullptr;
}

std::optional<Recording> Watched::recording() const {
  const Result<std::string> bytes = ring ? recording_in(*ring) : Error();
  Result<Recording> read = bytes ? read_recording(*bytes) : Error();
  return read ? std::optional(std::move(*read)) : std::nullopt;
}

std::optional<Outcome> Watched::outcome() const {
  if (!ended) return std::nullopt;
  if (replaced) return Outcome{.exit_status = 0};
  if (const LiveFile* exited = marker(live::kExited)) return Outcome{.exit_status = exited->value};
  return Outcome{.ending = Outcome::Ending::signalled};
}

std::vector<LiveFile> ProcessTable::update() {
  const std::size_t known = processes_.size();
  // First, so that all the files of a process that has ended are then seen.
  for (auto& [pid, process] : processes_) {
    if (count_ == Count::any) check_on(process);
  }
  std::vector<LiveFile> loose;
  for (const LiveFile& file : live_files(live_folder_)) {
    const bool starts =
        file.kind == live::kRing || file.kind == live::kRefused || file.kind == live::kNotStarted;
    if (file.kind == live::kWanted || file.kind == live::kAsked) {
      loose.push_back(file);
    } else if (starts || file.kind == live::kExited || processes_.contains(file.pid)) {
      take_in(file);
    }
  }
  for (const fs::path& path : files_in(incoming_)) {
    if (path.extension() != ".core" || (count_ == Count::any && leading_number(path) <= 0)) continue;
    Watched& process = entry(leading_number(path));
    if (!process.dump.empty() || process.replaced) continue;
    process.dump = path;
    process.witnessed.dumped_at = modified_at(path);
    process.witnessed.host_memory = host_memory_of(process.pid);
    if (process.witnessed.libraries.empty()) process.witnessed.libraries = libraries_of(process.pid);
  }
  return processes_.size() == known ? loose : update();  // A new one may have ended already.
}

void ProcessTable::take_in(const LiveFile& file) {
  Watched& process = entry(file.pid);
  if (file.kind == live::kRing || file.kind == live::kRefused) {
    // A later ring of the same id waits until this one has been dealt with.
    if (!process.ring) process.ring = file;
    const bool is_a_later_ring = file.kind == live::kRing && file.path != process.ring->path;
    if (is_a_later_ring && count_ == Count::any) process.ended = process.replaced = true;
    return;
  }
  if (file.kind == live::kAssert && process.witnessed.assert_line.empty())
    std::getline(std::ifstream(file.path), process.witnessed.assert_line);
  if (std::ranges::count(process.markers, file.path, &LiveFile::path) != 0) return;
  process.markers.push_back(file);
  if (file.kind == live::kFifoFull) process.witnessed.full_flush_lines = file.value;
  if (file.kind == live::kAborts) process.witnessed.abort_reason = name_of_reason(file.value);
  if (file.kind == live::kOtherPlugin) process.witnessed.other_plugin = true;
  if (file.kind == live::kProfiled) process.witnessed.profiled = true;
  if (file.kind == live::kSurvived) {
    process.witnessed.survived_error = file.value;
    process.faulted_since = Clock::now();
  }
  if (file.kind == live::kNotStarted) {
    process.witnessed.start_error = file.value;
    process.witnessed.start_error_at = modified_at(file.path);
  }
}

Watched& ProcessTable::entry(int pid) {
  if (count_ == Count::one && !processes_.empty()) return processes_.begin()->second;
  return processes_.try_emplace(pid, Watched{.pid = pid, .witnessed = {.pid = pid}}).first->second;
}

void ProcessTable::forget(const Watched& process) {
  std::error_code ignored;
  if (process.ring) fs::remove(process.ring->path, ignored);
  // After an exec, the markers may be the new program's.
  for (const LiveFile& marker : process.markers) {
    if (!process.replaced) fs::remove(marker.path, ignored);
  }
  const int pid = process.pid;
  processes_.erase(pid);
}

bool ProcessTable::dump_is_growing() const {
  const double now = words::unix_seconds();
  return std::ranges::any_of(processes_, [&](const auto& entry) {
    const Watched& process = entry.second;
    return !process.ended && !process.witnessed.survived_error && !process.dump.empty() &&
           is_there(process.dump) && now - modified_at(process.dump) < kGrowingSeconds &&
           now - process.witnessed.dumped_at.value_or(0) < kLongestDumpSeconds;
  });
}

std::vector<fs::path> ProcessTable::checks_of(const Watched& process) const {
  std::vector<fs::path> checks = files_in(incoming_);
  std::erase_if(checks, [&](const fs::path& path) {
    if (count_ == Count::one) return path.extension() != ".check" && path.extension() != ".part";
    const int pid = leading_number(path);
    return path.extension() != ".check" || (pid != process.pid && processes_.contains(pid));
  });
  return checks;
}

}  // namespace gpudiag
