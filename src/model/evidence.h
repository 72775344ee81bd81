// All that a diagnosis is made from, as plain values. Commands fill it, by collecting or by reading.
#pragma once

#include "model/job_evidence.h"
#include "model/launch_capture.h"
#include "model/log_evidence.h"
#include "model/node_digest.h"
#include "model/node_evidence.h"
#include "model/run_evidence.h"

namespace gpudiag {

// A report that gpudiag made before, from evidence that is not at hand.
struct EarlierReport {
  std::string name;
  Report report;
  bool has_digest = false;  // It is among the `nodes` too, and a fleet's report takes it from there.
};

// A file or a folder among the inputs that was not read.
struct Unread {
  Gap gap;
  bool is_report = false;  // A damaged one, as a node leaves when it is cut off.
};

// What the user asks of the evidence.
struct Question {
  bool fleet = false;                 // Several nodes or jobs get a fleet's report anyway.
  std::vector<std::string> expected;  // Hosts, each once, in the order of `host_before`.
  std::optional<double> since;
  double now = 0;
};

// `check` and `run` stand alone. Beside other inputs, each comes in as its report.
struct Evidence {
  std::optional<CheckEvidence> check;
  std::optional<RunEvidence> run;
  std::optional<RelaunchEvidence> relaunch;
  std::vector<JobEvidence> jobs;
  std::vector<LogEvidence> logs;
  FlightRecords flight;
  std::vector<EarlierReport> reports;
  std::vector<EarlierReport> fleets;  // They cannot be joined, but may tell of what is not here.
  std::vector<NodeDigest> nodes;
  std::vector<Unread> unread;
  Question question;
};

}  // namespace gpudiag
