// The ranks of a job as the rules on waiting see them, whatever the evidence came from.
#pragma once

#include "gpudiag/finding.h"
#include "model/collectives.h"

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

}  // namespace gpudiag
