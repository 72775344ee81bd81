// What the ranks of a job were doing: their collectives, and where their host code stood. Times are in
// seconds since 1970, by the rank's own clock.
#pragma once

#include "gpudiag/basics.h"

namespace gpudiag {

// One call of a collective, a send or a receive.
struct Collective {
  enum class Stage { unknown, called, queued, started, ended };

  std::string kind;  // "all-reduce", "broadcast", "send", "receive" and so on.
  // From 1, across the kinds of collective. Sends count for each peer, and so do receives.
  std::optional<std::uint64_t> number;
  bool between_two = false;
  std::optional<std::uint64_t> count;  // Only where all ranks must give the same.
  std::string type;
  std::optional<int> root;  // This and the next are ranks within the communicator.
  std::optional<int> peer;
  Stage stage = Stage::unknown;
  std::optional<double> called_at;
  std::optional<double> started_at;
  std::optional<double> ended_at;
  std::optional<std::uint32_t> site;  // Its place among the `sites` that go with it.
};

// A group of ranks, as one of them knows it.
struct Communicator {
  std::string id;  // The same on all of them.
  std::string name;
  int rank = 0;
  std::optional<int> ranks;
  std::uint64_t collectives = 0;  // That this rank has called.
  std::vector<Collective> calls;  // The recent ones, oldest first.
};

// A stretch of time for which a process's main thread was seen in one place.
struct Whereabouts {
  double from = 0;
  double until = 0;
  std::string call;  // What the user's line was calling, such as "time.sleep".
  Stack python;
  Stack native;
};

struct Activity {
  std::vector<Communicator> communicators;
  std::vector<Stack> sites;
  bool shows_starts = false;        // A call that is only `queued` has not started.
  std::vector<Whereabouts> stacks;  // Oldest first.
  Stack last_launch;
  std::optional<double> timeout_seconds;  // After which its watchdog gives a collective up.
};

// In a finding, the ranks that were doing the same.
struct RankGroup {
  std::string ranks;  // "0,2-7"
  std::uint64_t count = 0;
  bool at_fault = false;
  std::string doing;  // It follows their names.
  Stack source;
  Stack native;
  std::vector<Collective>
      calls;  // The last few of the first of them, in the communicator that the finding is about.
};

}  // namespace gpudiag
