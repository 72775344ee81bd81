// The evidence of one `gpudiag exec`: exec.json, the Xids, and a process folder for each process that failed.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "model/job_evidence.h"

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
