// What one `gpudiag exec` saw, or one process on its own left.
#pragma once

#include "gpudiag/report.h"
#include "model/log_evidence.h"
#include "model/node_evidence.h"

namespace gpudiag {

// In the evidence folder of `exec --sanitize`, and in the quotes from it.
inline constexpr std::string_view kSanitizerLog = "sanitizer.log";

// What `exec` knows of its program as a whole.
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
  std::vector<double>
      survived_at;  // When a process's dump began, after which the tap raised a fault of its own.
  std::vector<ProcessResult> without_cuda;  // The ranks of a hung job that never started it.
};

struct HeardXids {
  std::vector<std::string> listening_to;
  std::string error;
  std::vector<Xid> xids;
};

// What the rules make of one process. A large job keeps only this of most, so that its memory is bounded.
struct ProcessDigest {
  std::optional<ProcessResult> result;  // Empty for a dump or a recording alone, whose end nobody saw.
  std::vector<Finding> findings;        // The root cause first.
  std::vector<std::string> used;
  std::vector<Gap> gaps;
  bool results_checked = false;
  std::optional<Node> node;  // As far as its dump shows that.
  std::vector<Software> software;
  // The GPU was full, and the process went on. That is a cause only if the job fails, and its output says so
  // too.
  std::optional<Finding> outlived_shortage;
};

// It has its evidence, its digest, or both.
struct JobProcess {
  std::string folder;  // Within the job's.
  std::optional<ProcessEvidence> evidence;
  std::optional<ProcessDigest> digest;
};

// Of a job's processes, so many keep their whole evidence.
inline constexpr std::size_t kMostWholeProcesses = 64;

struct JobEvidence {
  std::string name;        // Goes before the names of its files, among several inputs.
  std::string folder;      // Its own name, by which a report of the same `exec` is known.
  std::optional<Job> job;  // Empty for a process on its own.
  HeardXids heard;
  std::vector<JobProcess> processes;
};

}  // namespace gpudiag
