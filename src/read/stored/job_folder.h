// The evidence of one `gpudiag exec`: exec.json, the Xids, and a process folder for each process that failed.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "collect/node/node_survey.h"
#include "gpudiag/report.h"
#include "model/log_evidence.h"

namespace gpudiag {

namespace job_file {
inline constexpr std::string_view kJob = "exec.json";
inline constexpr std::string_view kXids = "xids.jsonl";
inline constexpr std::string_view kReport =
    "report.json";  // Also in a process's folder, in place of its dump.
inline constexpr std::string_view kIncoming =
    "incoming";  // Dumps and result checks, until their process ends.
inline constexpr std::string_view kProcessPrefix = "process-";
}  // namespace job_file

struct Job {
  std::string tool_version;
  std::string time;
  std::string host;
  std::optional<int> rank;  // gpudiag's own, under a launcher.
  std::optional<int> ranks;
  Program program;
  std::optional<double> ended_at;
  std::string live_folder;  // Until the program has ended, the recordings are there.
  bool driver_wanted = false;
  bool version_asked = false;
  std::vector<int> finished_ranks;
  std::vector<std::string> gpus;  // Those that the program used.
  std::optional<Node> node;       // Gathered only after a failure.
  std::vector<Gap> gaps;
  std::optional<LogEvidence> output;       // The errors that the program printed.
  std::optional<PassiveEvidence> passive;  // With `node`.
};

// A program's arguments may hold secrets. They are kept only when it is a compiler, and has failed.
void keep_output(std::optional<LogEvidence> output, const std::vector<std::string>& command, Job& job);

Result<> write_job(const fs::path& folder, const Job& job);
Result<Job> read_job(const fs::path& folder);

// Makes a folder for its owner only, under `parent`, which is made too if need be. Absolute.
class NewJobFolder {
 public:
  static Result<NewJobFolder> create(const fs::path& parent);

  [[nodiscard]] const fs::path& path() const { return path_; }

  // With the parents that were made for it, unless others use them.
  void remove() const;

 private:
  fs::path path_;
  fs::path was_there_;
};

}  // namespace gpudiag
