// Collectives in one vocabulary, whoever told of them, and what other tools record of a job's ranks.
#pragma once

#include <map>
#include <set>

#include "gpudiag/ranks.h"

namespace gpudiag {

// A wait, or a pause between calls, is worth keeping from this length on.
inline constexpr double kLongWaitSeconds = 2;

// "all-reduce" for NCCL's "AllReduce", and for PyTorch's "ALLREDUCE" and "nccl:all_reduce".
std::string collective_kind(std::string_view spelling);
// "float32" for "ncclFloat32" and for "Float".
std::string collective_type(std::string_view spelling);
// Empty where its count or its type is not known.
std::optional<std::uint64_t> bytes_of(const Collective& call);
bool is_a_transfer(std::string_view kind);
// Whether all ranks must give such a collective the same count.
bool has_one_size(std::string_view kind);

// Whether it is known not to have ended.
bool is_unfinished(const Collective& call);

// From PyTorch's counts of a group's work, in which -1 is none. It has the first call that has not ended.
Communicator communicator_by_counts(std::int64_t enqueued, std::int64_t completed);
// An id for a group of which it is not known which groups of other ranks are the same one.
std::string private_group(std::string_view id, int rank);
bool is_private_group(std::string_view id);

// Keeps the calls that can explain a hang, so that a job takes bounded memory for each rank.
void keep_telling_calls(Communicator& communicator);
// Returns its place among the sites, unless it is empty. Of its frames, the innermost and the user's first
// two are kept.
std::optional<std::uint32_t> add_site(Stack site, Activity& activity);

// What PyTorch's watchdog printed of a rank, or what its Flight Recorder saved. Ranks within its
// communicators are the job's ranks.
struct RankRecord {
  int rank = 0;
  std::string file;
  Activity activity;
  std::string damage;  // Why nothing could be read of it.
};

// The ranks of each communicator, by its id. An empty list stands for all of the job's.
using Memberships = std::map<std::string, std::vector<int>>;

struct FlightRecords {
  std::vector<RankRecord> ranks;
  std::map<std::string, Memberships> groups;  // By the folder of their files.
};

// One answer of NCCL's RAS service, as `ncclras` prints it.
struct RasAnswer {
  struct Process {
    std::optional<int> rank;  // Within the communicator.
    std::string node;
    std::optional<int> pid;
    auto operator<=>(const Process&) const = default;
  };
  // The ranks that have launched equally many. RAS names them only where they are few.
  struct Level {
    std::uint64_t launched = 0;
    std::uint64_t ranks = 0;
    std::vector<Process> named;
    bool operator==(const Level&) const = default;
  };
  // The ranks that are in one state, or have one error.
  struct Faction {
    std::string what;
    std::uint64_t ranks = 0;
    std::vector<Process> named;
    bool operator==(const Faction&) const = default;
  };
  struct Group {
    std::string hash;
    std::map<std::string, std::vector<Level>> uneven;  // By the kind of collective.
    std::vector<Process> missing;
    std::vector<Faction> states;  // Where they differ.
    std::vector<Faction> errors;
    bool operator==(const Group&) const = default;
  };

  std::string file;
  std::optional<std::uint64_t> gpus;  // Of the whole job.
  std::vector<Group> groups;          // The largest first.
  std::vector<Process> dead;
  std::vector<Process> silent;
  std::uint64_t lost = 0;  // Processes that are dead or silent, whether or not it names them.
};

}  // namespace gpudiag
