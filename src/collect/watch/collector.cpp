#include "collect/watch/collector.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/words.h"
#include "contract/live_folder.h"
#include "diagnose/job/job_report.h"
#include "diagnose/process/diagnose.h"
#include "knowledge/cuda_errors.h"
#include "read/stored/process_folder.h"

namespace gpudiag {
namespace {

constexpr std::size_t kMostProcesses = 256;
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

}  // namespace

ProcessEvidence Collector::gather(const Watched& process, const std::optional<Outcome>& outcome,
                                  std::string& recording) const {
  ProcessEvidence seen{.outcome = outcome, .witnessed = process.witnessed};
  seen.witnessed.host = job_.host;
  seen.witnessed.dumps_on = job_.program.mode == Mode::dump;
  if (outcome && !seen.witnessed.ended_at) seen.witnessed.ended_at = words::unix_seconds();
  Result<std::string> bytes =
      process.ring ? recording_in(*process.ring) : Error{"the recorder was not loaded into the process"};
  Result<Recording> read = bytes ? read_recording(*bytes) : bytes.error();
  if (read) {
    seen.recording = std::move(*read);
    recording = std::move(*bytes);
  } else if (!seen.witnessed.start_error) {
    seen.gaps.push_back({"the recording", read.error().message});
  }
  if (const LiveFile* marker = process.marker(live::kUnguarded))
    seen.gaps.push_back({"the guards of some allocations",
                         "they were left to the driver after " + cuda_error_text(marker->value)});
  if (const LiveFile* marker = process.marker(live::kFifoKept))
    seen.gaps.push_back(
        {"the larger printf FIFO", "the driver refused it with " + cuda_error_text(marker->value)});
  return seen;
}

void Collector::finish(const ProcessTable& table, Watched& process, const std::optional<Outcome>& outcome) {
  std::string recording;
  ProcessEvidence seen = gather(process, outcome, recording);
  count(seen);
  const int rank = seen.recording ? seen.recording->rank.value_or(-1) : -1;
  std::vector<Gap> gaps = seen.gaps;
  for (const std::string& problem : seen.recording ? seen.recording->problems : std::vector<std::string>())
    gaps.push_back({"part of the recording", problem});

  const std::vector<fs::path> checks = table.checks_of(process);
  const bool succeeded = outcome && outcome->succeeded();
  if (!succeeded || !process.dump.empty() || !checks.empty() || !diagnose(seen).empty()) {
    keep(process, std::move(seen), recording, checks);
    const auto part = parts_.find(process.folder);
    if (!succeeded || part == parts_.end() || !part->second.findings.empty()) return;
    gaps = part->second.evidence.value().missing;
    job_.program.results_checked |= part->second.program && part->second.program->results_checked;
    parts_.erase(part);
    std::error_code ignored;
    fs::remove_all(process.folder, ignored);
  }
  for (const Gap& gap : gaps) add_gap(gap);
  if (rank >= 0) add_once(job_.finished_ranks, rank, kMostRanks);
}

void Collector::snapshot(Watched& process) {
  std::string recording;
  ProcessEvidence seen = gather(process, std::nullopt, recording);
  if (process.dump.empty()) keep(process, std::move(seen), recording, {});
}

void Collector::count(const ProcessEvidence& seen) {
  ++job_.program.processes;
  if (!seen.recording) return;
  job_.program.launches += seen.recording->launch_count;
  job_.ranks = std::max(job_.ranks, seen.recording->ranks);
  for (const auto& [context, gpu] : seen.recording->gpus) add_once(job_.gpus, gpu, kMostRanks);
}

void Collector::keep(Watched& process, ProcessEvidence seen, const std::string& recording,
                     const std::vector<fs::path>& checks) {
  for (int n = 1; process.folder.empty(); ++n) {
    const fs::path folder = folder_ / fmt::format("{}{}{}", job_file::kProcessPrefix, process.pid,
                                                  n == 1 ? "" : fmt::format("-{}", n));
    if (!is_there(folder)) process.folder = folder;
  }
  const fs::path& folder = process.folder;
  std::error_code code;
  fs::create_directory(folder, code);
  const auto take = [&](const fs::path& from, const fs::path& name) {
    borrow_ ? fs::create_symlink(fs::absolute(from), folder / name, code)
            : fs::rename(from, folder / name, code);
  };
  if (!process.dump.empty()) take(process.dump, process_file::kDump);
  for (const fs::path& check : checks) take(check, check.filename());
  Result<> written =
      recording.empty() ? Result<>() : write_file(folder / process_file::kRecording, recording);
  if (written) written = seal_process_folder(folder, seen);
  if (!written) {
    // A full disk costs the evidence, but not the diagnosis.
    add_gap({"some evidence", written.error().message});
    parts_[folder] = report_process_evidence(complete_in_memory(folder, std::move(seen)), folder.filename());
    return;
  }
  for (const fs::path& file : borrow_ ? std::vector<fs::path>() : files_in(folder))
    fs::permissions(file, fs::perms::owner_read | fs::perms::owner_write, code);
  parts_[folder] = report_process_folder(folder);
  if (!borrow_) stay_within_limits(folder);
}

void Collector::stay_within_limits(const fs::path& folder) {
  std::error_code ignored;
  if (parts_.size() > kMostProcesses) {
    // The first failures matter most, and of the others the latest.
    const auto rank = [](const auto& entry) {
      const double time = entry.second.processes.at(0).unix_seconds.value_or(0);
      return entry.second.findings.empty() ? std::pair(0, time) : std::pair(1, -time);
    };
    const auto least = std::ranges::min_element(parts_, {}, rank);
    add_gap({"some processes that failed", fmt::format("only {} are kept", kMostProcesses)});
    fs::remove_all(least->first, ignored);
    parts_.erase(least);
  }
  std::uint64_t total = 0;
  for (const auto& [kept, part] : parts_) total += bytes_under(kept);
  const auto part = parts_.find(folder);
  if (total <= limit_bytes_ || part == parts_.end()) return;
  for (const fs::path& file : files_in(folder)) fs::remove(file, ignored);
  part->second.evidence.value().missing.push_back(
      {fmt::format("the files of {}", folder.filename().string()),
       "they were read, then removed to stay within `--evidence-limit`"});
  static_cast<void>(write_file(folder / job_file::kReport, render_json(part->second)));
}

void Collector::add_gap(const Gap& gap) {
  if (job_.gaps.size() < kMostGaps && std::ranges::count(job_.gaps, gap.why, &Gap::why) == 0)
    job_.gaps.push_back(gap);
}

std::vector<Report> Collector::parts() const {
  std::vector<Report> all;
  all.reserve(parts_.size());
  for (const auto& [folder, part] : parts_) all.push_back(part);
  return all;
}

}  // namespace gpudiag
