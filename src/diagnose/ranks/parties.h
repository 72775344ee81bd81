// The ranks of a job as the rules on waiting see them, whatever the evidence came from.
#pragma once

#include <functional>

#include "model/collectives.h"
#include "model/diagnosis.h"

namespace gpudiag {

struct Party {
  std::optional<int> rank;                 // In the job.
  const Activity* activity = nullptr;      // With its collectives. Never null.
  const ProcessResult* process = nullptr;  // Where `exec` watched it.
  const RankRecord* record = nullptr;      // Where another tool told of it.
};

struct Parties {
  enum class Source { recordings, flight_recorder, watchdog };

  Source source = Source::recordings;
  std::vector<Party> all;
  const Memberships* groups = nullptr;  // Flight Recorder's.
  std::optional<int> ranks;             // Of the whole job.
  // The time at which to look at them. Without one, they are taken as they were last seen.
  std::optional<double> moment;
};

// One call of one rank's.
struct PartysCall {
  std::size_t party = 0;
  const Communicator* communicator = nullptr;
  const Collective* call = nullptr;
};

using RankRecords = std::vector<const RankRecord*>;

// Those that `exec` watched, in the order of the job's processes.
Parties parties_in(const JobAccount& job);
Parties parties_in(const RankRecords& records, Parties::Source source, const JobAccount& job);

// Records in which a rank comes twice are of several jobs, and are then kept apart by `origin`.
std::vector<RankRecords> by_job(const RankRecords& records,
                                const std::function<std::string(const RankRecord&)>& origin);

// That a rank printed. Null where there is none.
const Finding* printed_timeout(const JobAccount& job);

// The middle of the first wait that lasted `least` seconds. By the job's end, the rank that was late may have
// come, and the watchdog has broken off the others' calls.
std::optional<double> middle_of_a_long_wait(const Parties& parties, double least, bool only_ended);

}  // namespace gpudiag
