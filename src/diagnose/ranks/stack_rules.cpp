#include "diagnose/ranks/stack_rules.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/pattern.h"
#include "diagnose/ranks/rank_words.h"
#include "knowledge/codes.h"

namespace gpudiag {
namespace {

constexpr double kLongestExitSeconds = 10;  // From a wait's failure to the end of its process.

const Pattern kPeersFile =
    R"(/torch/distributed/(?:distributed_c10d|rendezvous|utils|_functional_collectives)\.py$|/torch/nn/parallel/distributed\.py$|/mpi4py/|/horovod/|/deepspeed/comm/)";
const Pattern kPeersCall =
    R"((?i)(?:^|\.)(?:p?mpi_\w+|nccl\w+|all_?reduce|all_?gather\w*|all_?to_?all\w*|barrier|bcast|reduce_?scatter\w*)$)";
const Pattern kPeersFunction = "^(?:P?MPI_|p?mpi_|ompi_|MPIR_|p?nccl[A-Z]|gloo::|c10d::)";
const Pattern kGpuCall =
    R"((?:^|\.)(?:backward|item|cpu|tolist|synchronize|block_until_ready)$|^cu(?:da)?\w*(?:Synchronize|Memcpy))";

enum class Occupation { waits_for_peers, waits_for_its_gpu, on_its_own };

// With DDP, the backward pass waits for the other ranks.
Occupation occupation_at(const Whereabouts& place) {
  const bool in_python = !place.python.empty() && kPeersFile.occurs_in(place.python[0].file);
  const auto is_of_peers = [](const SourceFrame& frame) { return kPeersFunction.occurs_in(frame.function); };
  if (in_python || kPeersCall.occurs_in(place.call) || std::ranges::any_of(place.native, is_of_peers))
    return Occupation::waits_for_peers;
  const auto is_on_the_gpu = [](const SourceFrame& frame) { return kGpuCall.occurs_in(frame.function); };
  const bool in_backward =
      !place.python.empty() && place.python[0].file.find("/torch/autograd/") != std::string::npos;
  return in_backward || kGpuCall.occurs_in(place.call) || std::ranges::any_of(place.native, is_on_the_gpu)
             ? Occupation::waits_for_its_gpu
             : Occupation::on_its_own;
}

// Where the ranks that are alive stand.
struct Standing {
  std::map<std::size_t, const Whereabouts*> places;
  std::vector<std::size_t> waiting;
  std::vector<std::size_t> on_their_own;
};

Standing standing_of(const Parties& parties) {
  Standing standing;
  // A launcher may have started CUDA too, and only ever sleeps.
  const bool has_ranks =
      std::ranges::any_of(parties.all, [](const Party& party) { return party.rank.has_value(); });
  for (std::size_t party = 0; party < parties.all.size(); ++party) {
    const Whereabouts* place = whereabouts_of(parties.all[party], parties.moment);
    if (place == nullptr || (has_ranks && !parties.all[party].rank)) continue;
    standing.places[party] = place;
    (occupation_at(*place) == Occupation::on_its_own ? standing.on_their_own : standing.waiting)
        .push_back(party);
  }
  return standing;
}

// Those that do not wait while others do. Failing that, those that are not where most are.
std::vector<std::size_t> odd_ones(const Standing& standing) {
  if (!standing.waiting.empty() && !standing.on_their_own.empty()) return standing.on_their_own;
  std::map<std::string, std::size_t> counts;
  for (const auto& [party, place] : standing.places) ++counts[place_words(*place)];
  std::vector<std::size_t> odd;
  for (const auto& [party, place] : standing.places) {
    if (2 * counts[place_words(*place)] <= standing.places.size()) odd.push_back(party);
  }
  return odd.size() == standing.places.size() ? std::vector<std::size_t>() : odd;
}

void describe_places(const Parties& parties, const Standing& standing, const std::vector<std::size_t>& odd,
                     Finding& finding) {
  RankGroups groups(parties, "");
  for (const auto& [party, place] : standing.places)
    groups.add(party, "was " + place_words(*place), frames_of(*place),
               std::ranges::binary_search(odd, party));
  groups.describe(finding);
  if (!odd.empty()) point_at(parties.all[odd[0]], frames_of(*standing.places.at(odd[0])), finding);
}

}  // namespace

Finding stall_finding(const Parties& parties, double seconds) {
  const Standing standing = standing_of(parties);
  const std::vector<std::size_t> odd = odd_ones(standing);
  Finding finding{.code = code::kJobStalled,
                  .confidence = Confidence::likely,
                  .message = fmt::format("no work on a GPU was launched or finished for {:.0f} s",
                                         std::max(seconds, 1.0)),
                  .help = {"find what keeps it on that line; if it is only slow, raise `--stall-after`"}};
  describe_places(parties, standing, odd, finding);
  if (standing.places.empty()) {
    finding.notes.emplace_back(
        "no stack could be taken: this system may not let a process trace its descendants");
    finding.help = {
        "set `kernel.yama.ptrace_scope` to 0 or 1, or give the container the capability SYS_PTRACE"};
  } else if (!odd.empty()) {
    finding.cause = "odd-rank";
    finding.message += fmt::format(", and {} stood apart from the others, {}", names_of(parties, odd),
                                   place_words(*standing.places.at(odd[0])));
  } else if (const auto& [party, place] = *standing.places.begin(); finding.ranks.size() == 1) {
    finding.message +=
        fmt::format("; {} was {}", standing.places.size() == 1 ? "the program" : "every rank that was seen",
                    place_words(*place));
    finding.source = frames_of(*place);
    if (!standing.waiting.empty())
      finding.help = {
          "if some ranks were not seen, explain every node's evidence together; if all were, check the "
          "network between them (NCCL_DEBUG=INFO)"};
  } else {
    finding.message += "; the ranks were in different places, and none stands out";
    finding.help = {"compare those lines: ranks that wait in different calls wait for each other"};
  }
  return finding;
}

std::optional<Finding> host_wait_finding(Parties parties, std::size_t first) {
  const ProcessResult& process = *parties.all[first].process;
  const std::vector<Whereabouts>& stays = parties.all[first].activity->stacks;
  const auto is_the_last_wait = [&](const Whereabouts& stay) {
    return stay.until - stay.from >= kLongWaitSeconds &&
           process.unix_seconds < stay.until + kLongestExitSeconds &&
           occupation_at(stay) != Occupation::on_its_own;
  };
  const auto wait = std::ranges::find_if(stays.rbegin(), stays.rend(), is_the_last_wait);
  if (wait == stays.rend()) return std::nullopt;
  parties.moment = (wait->from + wait->until) / 2;
  const Standing standing = standing_of(parties);
  // One that moved on before the wait was over may be what ended it, and then the failure is another matter.
  std::vector<std::size_t> odd = standing.on_their_own;
  std::erase_if(odd, [&](std::size_t party) { return standing.places.at(party)->until < wait->until + 0.5; });
  if (odd.empty()) return std::nullopt;
  Finding finding{.code = code::kCollectiveTimeout,
                  .confidence = Confidence::likely,
                  .message = fmt::format("{} never came while {} waited, until that wait failed",
                                         names_of(parties, odd), names_of(parties, standing.waiting)),
                  .cause = "never-came",
                  .help = {"find what keeps that rank there; if it is only slow, raise the job's timeout"}};
  describe_places(parties, standing, odd, finding);
  return finding;
}

std::optional<double> standstill_seconds(const Parties& parties) {
  const Standing standing = standing_of(parties);
  if (standing.on_their_own.empty() || odd_ones(standing).empty()) return std::nullopt;
  double least = std::numeric_limits<double>::max();
  for (const auto& [party, place] : standing.places) least = std::min(least, place->until - place->from);
  return least;
}

}  // namespace gpudiag
