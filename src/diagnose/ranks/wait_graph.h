// Who waits for whom, across all of a job's communicators. Time and memory are linear in the calls that are
// known.
#pragma once

#include "diagnose/ranks/parties.h"

namespace gpudiag {

// A collective that has not ended on every rank, or a send with its receive.
struct Meeting {
  std::vector<PartysCall> waiting;   // Never empty.
  std::vector<std::size_t> missing;  // The parties that have not reached it.
  std::vector<std::size_t> past;     // Those that have finished it. A recording is not asked.
  std::set<int> unseen;              // The job's ranks that belong in it, and of which nothing is known.
  bool has_strangers = false;        // Others may belong in it too, and it is not known who.
};

struct WaitGraph {
  std::vector<Meeting> meetings;
  // For each party:
  std::vector<std::vector<std::size_t>> waits_in;  // Its meetings.
  std::vector<std::optional<PartysCall>>
      held;  // The call that it has queued, and that its GPU has not begun.
};

WaitGraph wait_graph(const Parties& parties);

// The calls of the first collective, or of a send and its receive, that do not match. Each inner list has
// those that are alike, and the longest is first. Empty where all match.
std::vector<std::vector<PartysCall>> first_mismatch(const Parties& parties);

// The parties of a ring in which each waits for the next, with the meeting that it waits in. Empty where
// there is none.
std::vector<std::pair<std::size_t, std::size_t>> find_cycle(const WaitGraph& graph);

// Nothing for a call that had not been made at that moment.
std::optional<Collective::Stage> stage_at(const Collective& call, std::optional<double> moment);

}  // namespace gpudiag
