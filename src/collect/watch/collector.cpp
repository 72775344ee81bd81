#include "collect/watch/collector.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/words.h"
#include "collect/watch/pools.h"
#include "contract/live_folder.h"
#include "knowledge/cuda_errors.h"
#include "read/stored/process_folder.h"

namespace gpudiag {
namespace {

constexpr std::size_t kMostProcesses = 256;
constexpr std::size_t kMostFinishedPeers = 16;
constexpr std::size_t kMostGaps = 32;
constexpr std::size_t kMostRanks = 4096;

std::uint64_t bytes_under(const fs::path& folder) {
  std::uint64_t total = 0;
  for (const fs::path& path : files_in(folder)) {
    std::error_code code;
    const std::uint64_t bytes = fs::file_size(path, code);
    if (!code) total += bytes;
  }
  return total;
}

template <typename T>
void add_once(std::vector<T>& values, const T& value, std::size_t most) {
  if (values.size() < most && std::ranges::count(values, value) == 0) values.push_back(value);
}

Error why_unrecorded(Mode mode) {
  const Result<> installed = check_recorder(mode);
  return installed ? Error{"the recorder was not loaded into the process, or it never started CUDA"}
                   : installed.error();
}

// The first failures matter most, and of the other processes the latest. The least is given up first.
struct Worth {
  bool has_findings = false;
  double by_time = 0;

  auto operator<=>(const Worth&) const = default;
};

Worth worth_of(const JobProcess& process) {
  const ProcessDigest& digest = process.digest.value();
  const double time = digest.result.value_or(ProcessResult()).unix_seconds.value_or(0);
  return {!digest.findings.empty(), digest.findings.empty() ? time : -time};
}

}  // namespace

Collector::Remains Collector::gather(const Watched& process, const std::optional<Outcome>& outcome) const {
  std::string recording;
  ProcessEvidence seen{.outcome = outcome, .witnessed = process.witnessed};
  seen.witnessed.host = job_.host;
  seen.witnessed.no_values = keeping_.no_values;
  seen.witnessed.dumps_on = job_.program.mode == Mode::dump;
  if (outcome && !seen.witnessed.ended_at) seen.witnessed.ended_at = words::unix_seconds();
  Result<std::string> bytes = process.ring ? recording_in(*process.ring) : why_unrecorded(job_.program.mode);
  Result<Recording> read = bytes ? read_recording(*bytes) : bytes.error();
  if (read) {
    seen.recording = std::move(*read);
    recording = std::move(*bytes);
  } else if (!seen.witnessed.start_error && job_.program.mode != Mode::sanitize) {
    seen.gaps.push_back({"the recording", read.error().message});
  }
  std::vector<int> unpooled;
  for (const LiveFile& marker : process.markers) {
    if (marker.kind == live::kUnpooled) unpooled.push_back(marker.value);
  }
  if (is_guarded_ && seen.recording)
    std::ranges::move(unguarded_pools(*seen.recording, unpooled), std::back_inserter(seen.gaps));
  if (const LiveFile* marker = process.marker(live::kUnguarded))
    seen.gaps.push_back({"the guards of some allocations",
                         "they were left to the driver after " + cuda_error_text(marker->value)});
  if (const LiveFile* marker = process.marker(live::kFifoKept))
    seen.gaps.push_back(
        {"the larger printf FIFO", "the driver refused it with " + cuda_error_text(marker->value)});
  return {std::move(seen), std::move(recording)};
}

void Collector::finish(const ProcessTable& table, Watched& process, const std::optional<Outcome>& outcome) {
  Remains remains = gather(process, outcome);
  remains.checks = table.checks_of(process);
  const ProcessEvidence& seen = remains.seen;
  count(seen);
  const int rank = seen.recording ? seen.recording->rank.value_or(-1) : -1;
  std::vector<Gap> gaps = seen.gaps;
  for (const std::string& problem : seen.recording ? seen.recording->problems : std::vector<std::string>())
    gaps.push_back({"part of the recording", problem});

  const bool succeeded = outcome && outcome->succeeded();
  const bool left_files = !process.dump.empty() || !remains.checks.empty();
  if (!succeeded || left_files || !keeping_.rules.digest(seen, "").findings.empty()) {
    keep(process, std::move(remains));
    const auto kept = kept_.find(process.folder);
    if (!succeeded || kept == kept_.end()) return;
    const ProcessDigest& digest = kept->second.digest.value();
    if (!digest.findings.empty()) return;
    gaps = digest.gaps;
    job_.program.results_checked |= digest.results_checked;
    kept_.erase(kept);
    std::error_code ignored;
    fs::remove_all(process.folder, ignored);
  } else if (seen.recording && (!seen.recording->communicators.empty() || seen.recording->shortage) &&
             finished_peers_.size() < kMostFinishedPeers) {
    finished_peers_.push_back(std::move(remains));
  }
  for (const Gap& gap : gaps) add_gap(gap);
  if (rank >= 0) add_once(job_.finished_ranks, rank, kMostRanks);
}

void Collector::keep_finished_peers() {
  for (Remains& remains : std::exchange(finished_peers_, {})) {
    std::erase(job_.finished_ranks, remains.seen.recording.value().rank);
    Watched process;
    process.pid = remains.seen.witnessed.pid.value_or(0);
    keep(process, std::move(remains));
  }
}

Result<> Collector::finish_only(ProcessTable& table, const Outcome& outcome) {
  Watched process = table.processes().empty() ? Watched() : table.processes().begin()->second;
  process.folder = folder_;
  Remains remains = gather(process, outcome);
  remains.checks = table.checks_of(process);
  return store(process, remains);
}

void Collector::snapshot(Watched& process) {
  if (process.dump.empty() || process.witnessed.survived_error) keep(process, gather(process, std::nullopt));
}

void Collector::count(const ProcessEvidence& seen) {
  ++job_.program.processes;
  if (!seen.recording) return;
  job_.program.launches += seen.recording->launch_count;
  job_.ranks = std::max(job_.ranks, seen.recording->ranks);
  for (const auto& [context, gpu] : seen.recording->gpus) add_once(job_.gpus, gpu, kMostRanks);
}

Result<> Collector::store(const Watched& process, const Remains& remains) const {
  const fs::path& folder = process.folder;
  std::error_code code;
  fs::create_directory(folder, code);
  const auto take = [&](const fs::path& from, const fs::path& name) {
    keeping_.borrow ? fs::create_symlink(fs::absolute(from), folder / name, code)
                    : fs::rename(from, folder / name, code);
  };
  if (!process.dump.empty()) take(process.dump, process_file::kDump);
  for (const fs::path& check : remains.checks) take(check, check.filename());
  Result<> written = remains.recording.empty()
                         ? Result<>()
                         : write_file(folder / process_file::kRecording, remains.recording);
  if (written) written = seal_process_folder(folder, remains.seen);
  for (const fs::path& file : files_in(folder)) {
    if (fs::is_regular_file(fs::symlink_status(file, code)))
      fs::permissions(file, fs::perms::owner_read | fs::perms::owner_write, code);
  }
  return written;
}

void Collector::keep(Watched& process, Remains remains) {
  for (int n = 1; process.folder.empty(); ++n) {
    const fs::path folder = folder_ / fmt::format("{}{}{}", job_file::kProcessPrefix, process.pid,
                                                  n == 1 ? "" : fmt::format("-{}", n));
    if (!is_there(folder)) process.folder = folder;
  }
  const fs::path& folder = process.folder;
  if (process.witnessed.survived_error)
    add_once(job_.survived_at, process.witnessed.dumped_at.value_or(words::unix_seconds()), kMostProcesses);
  const Result<> stored = store(process, remains);
  // A full disk costs the evidence, but not the diagnosis.
  if (!stored) add_gap({"some evidence", stored.error().message});
  JobProcess& kept = kept_[folder] = {.folder = folder.filename()};
  kept.evidence = stored ? read_process_folder(folder)
                         : with_host_lines(with_dump(std::move(remains.seen), folder / process_file::kDump));
  kept.digest = keeping_.rules.digest(*kept.evidence, kept.folder);
  if (kept_.size() > kMostWholeProcesses) kept.evidence.reset();
  if (stored && !keeping_.borrow) stay_within_limits(folder);
}

void Collector::stay_within_limits(const fs::path& folder) {
  std::error_code ignored;
  if (kept_.size() > kMostProcesses) {
    const auto least =
        std::ranges::min_element(kept_, {}, [](const auto& entry) { return worth_of(entry.second); });
    add_gap({"some processes that failed", fmt::format("only {} are kept", kMostProcesses)});
    fs::remove_all(least->first, ignored);
    kept_.erase(least);
  }
  std::uint64_t total = 0;
  for (const auto& [path, process] : kept_) total += bytes_under(path);
  const auto kept = kept_.find(folder);
  if (total <= keeping_.limit_bytes || kept == kept_.end()) return;
  for (const fs::path& file : files_in(folder)) fs::remove(file, ignored);
  JobProcess& process = kept->second;
  process.evidence.reset();
  process.digest.value().gaps.push_back({fmt::format("the files of {}", process.folder),
                                         "they were read, then removed to stay within `--evidence-limit`"});
  static_cast<void>(write_file(folder / job_file::kReport, render_json(keeping_.rules.report(process))));
}

void Collector::add_gap(const Gap& gap) {
  if (job_.gaps.size() < kMostGaps && std::ranges::count(job_.gaps, gap.why, &Gap::why) == 0)
    job_.gaps.push_back(gap);
}

std::vector<JobProcess> Collector::processes() const {
  std::vector<JobProcess> all;
  all.reserve(kept_.size());
  for (const auto& [folder, process] : kept_) all.push_back(process);
  return all;
}

}  // namespace gpudiag
