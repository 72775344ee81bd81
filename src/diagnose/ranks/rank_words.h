// Ranks, their calls and their places, in the words of a report.
#pragma once

#include <span>

#include "diagnose/ranks/parties.h"

namespace gpudiag {

// "rank 3", "ranks 0,2-7", or "2,000 ranks" where the list would be long.
std::string names_of(const Parties& parties, std::span<const std::size_t> some);
std::string names_of_ranks(const std::set<int>& ranks);
// "an all-reduce"
std::string kind_text(const Collective& call);
// "an all-reduce of 65,536 float32 values", "a send of 100 values to rank 3"
std::string call_words(const Parties& parties, const PartysCall& each);
// "collective 4 of `default_pg`"
std::string position_words(const PartysCall& each);
Stack site_of_call(const Parties& parties, const PartysCall& each);

// Where it stood at that moment or, without one, at its end. Null where that is not known.
const Whereabouts* whereabouts_of(const Party& party, std::optional<double> moment);
// Its Python frames, or else its native ones.
const Stack& frames_of(const Whereabouts& place);
// "in `time.sleep` at data.py:41"
std::string place_words(const Whereabouts& place);
// " at train.py:88", or nothing.
std::string at_words(const Stack& stack);

// Gathers the ranks that were doing the same.
class RankGroups {
 public:
  // Each group shows its calls in the communicator `about`.
  RankGroups(const Parties& parties, std::string about) : parties_(parties), about_(std::move(about)) {}

  // `doing` is in the past tense, and reads the same for one rank and for several, as "waited" does. "was" is
  // made plural.
  void add(std::size_t party, std::string doing, Stack source, bool at_fault);
  // Gives the finding its groups, and a note on each of the first few.
  void describe(Finding& finding) const;

 private:
  struct Alike {
    std::vector<std::size_t> parties;
    Stack source;
  };

  const Parties& parties_;
  std::string about_;
  std::map<std::pair<bool, std::string>, Alike> groups_;  // The innocent sort last.
};

// Says whose finding it is.
void point_at(const Party& party, Stack source, Finding& finding);

}  // namespace gpudiag
