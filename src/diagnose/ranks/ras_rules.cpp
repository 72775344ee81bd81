#include "diagnose/ranks/ras_rules.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/words.h"
#include "diagnose/ranks/rank_words.h"
#include "knowledge/codes.h"

namespace gpudiag {
namespace {

using RasProcess = RasAnswer::Process;

constexpr std::string_view kSeeWhereItIs =
    "see where that process is: `gpudiag exec --stall-after TIME` shows every rank's line";

std::uint64_t size_of_group(const RasAnswer::Group& group) {
  std::uint64_t ranks = group.missing.size();
  if (group.uneven.empty()) {
    for (const RasAnswer::Faction& state : group.states) ranks += state.ranks;
    return ranks;
  }
  for (const RasAnswer::Level& level : group.uneven.begin()->second) ranks += level.ranks;
  return ranks;
}

// A rank within a smaller communicator is not the job's.
bool is_the_whole_job(const RasAnswer& answer, const RasAnswer::Group& group) {
  return answer.gpus && !(group.uneven.empty() && group.states.empty()) ? size_of_group(group) == answer.gpus
                                                                        : answer.groups.size() == 1;
}

std::string ras_name(const RasProcess& process, bool has_the_jobs_rank) {
  if (process.rank && !has_the_jobs_rank && !process.pid)
    return fmt::format("rank {} of one communicator", *process.rank);
  return words::process(has_the_jobs_rank ? process.rank : std::nullopt, process.pid, process.node);
}

Finding ras_finding_on(const RasProcess& process, bool has_the_jobs_rank, code::Code code,
                       std::string_view cause) {
  return {.code = code,
          .confidence = Confidence::likely,
          .cause = std::string(cause),
          .host = process.node,
          .rank = has_the_jobs_rank ? process.rank : std::nullopt,
          .pid = process.pid};
}

// It points at a process only where RAS names just one.
Finding ras_finding_on(const RasAnswer::Faction& faction, bool has_the_jobs_rank, code::Code code,
                       std::string_view cause) {
  return ras_finding_on(faction.named.size() == 1 ? faction.named[0] : RasProcess(), has_the_jobs_rank, code,
                        cause);
}

std::string ras_name(const RasAnswer::Faction& faction, bool has_the_jobs_rank) {
  return faction.named.size() == 1 ? ras_name(faction.named[0], has_the_jobs_rank)
                                   : words::counted(faction.ranks, "rank");
}

std::optional<Finding> lost_process(const RasAnswer& answer) {
  const std::vector<RasProcess>& lost = answer.dead.empty() ? answer.silent : answer.dead;
  if (answer.lost == 0 && lost.empty()) return std::nullopt;
  if (lost.empty()) {
    Finding finding = ras_finding_on(RasProcess(), false, code::kCollectiveTimeout, "not-seen");
    finding.message =
        fmt::format("{} of the job's processes are dead or do not answer", words::number(answer.lost));
    finding.help = {"`ncclras -v` names them; read their logs, and their nodes' kernel logs"};
    return finding;
  }
  RasProcess process = lost[0];
  const RasAnswer::Group* largest = answer.groups.empty() ? nullptr : answer.groups.data();
  if (largest != nullptr && lost.size() == 1 && largest->missing.size() == 1 &&
      is_the_whole_job(answer, *largest))
    process.rank = largest->missing[0].rank;
  Finding finding = ras_finding_on(process, true, code::kCollectiveTimeout, "not-seen");
  finding.message = fmt::format("{} {}, and the others wait for it", ras_name(process, true),
                                answer.dead.empty() ? "does not answer" : "is dead");
  if (lost.size() > 1) finding.notes = {fmt::format("{} processes in all are lost", lost.size())};
  finding.help = {"read that rank's log, and its node's kernel log"};
  return finding;
}

// A remote error only says that a peer, or the way to it, has failed, so any other comes first.
std::optional<Finding> reported_error(const RasAnswer& answer) {
  std::optional<Finding> remote;
  for (const RasAnswer::Group& group : answer.groups) {
    for (const RasAnswer::Faction& error : group.errors) {
      const bool is_whole = is_the_whole_job(answer, group);
      const bool is_remote = error.what.starts_with("Remote");
      Finding finding = ras_finding_on(error, is_whole, code::kCommunicationError, "");
      finding.message = fmt::format("NCCL reported `{}` on {}", error.what, ras_name(error, is_whole));
      finding.help = {
          "run again with NCCL_DEBUG=WARN, and read the log of that rank and its node's kernel log"};
      if (!is_remote) return finding;
      finding.notes = {"that means that a peer of it, or the network between them, has failed"};
      if (!remote) remote = std::move(finding);
    }
  }
  return remote;
}

// Some ranks have not finished making a communicator that others use, or have left it.
std::optional<Finding> uneven_states(const RasAnswer& answer) {
  for (const RasAnswer::Group& group : answer.groups) {
    const auto odd =
        std::ranges::find_if(group.states, [](const auto& state) { return state.what != "RUNNING"; });
    if (odd == group.states.end()) continue;
    const bool is_whole = is_the_whole_job(answer, group);
    const bool is_starting = odd->what == "INIT";
    Finding finding = ras_finding_on(*odd, is_whole, code::kCollectiveTimeout, "never-came");
    finding.message =
        fmt::format("{} {} a communicator that others are in (status `{}`)", ras_name(*odd, is_whole),
                    is_starting ? "had not finished joining" : "had left, or never joined,", odd->what);
    finding.help = {std::string(kSeeWhereItIs)};
    return finding;
  }
  return std::nullopt;
}

// For each process that RAS names, by how much it differs from the most in each kind of collective.
std::map<RasProcess, std::map<std::string, std::int64_t>> leads_in(const RasAnswer::Group& group) {
  std::map<RasProcess, std::map<std::string, std::int64_t>> leads;
  for (const auto& [kind, levels] : group.uneven) {
    // Of two that are as many, the one that is behind is the odd one.
    const auto usual = std::ranges::max_element(
        levels, {}, [](const RasAnswer::Level& level) { return std::pair(level.ranks, level.launched); });
    for (const RasAnswer::Level& level : levels) {
      for (const RasProcess& process : level.named) {
        if (level.launched != usual->launched)
          leads[process][kind] = static_cast<std::int64_t>(level.launched - usual->launched);
      }
    }
  }
  return leads;
}

std::optional<Finding> other_kind(const RasAnswer& answer, const RasAnswer::Group& group) {
  for (const auto& [process, leads] : leads_in(group)) {
    const auto [behind, ahead] =
        std::ranges::minmax_element(leads, {}, [](const auto& lead) { return lead.second; });
    if (behind->second >= 0 || ahead->second <= 0) continue;
    const bool is_whole = is_the_whole_job(answer, group);
    Finding finding = ras_finding_on(process, is_whole, code::kCollectiveMismatch, "different-kinds");
    finding.blame = Blame::application;
    finding.message = fmt::format("{} called {} where the others called {}", ras_name(process, is_whole),
                                  kind_text({ahead->first}), kind_text({behind->first}));
    finding.help = {
        "find the branch that only some ranks take: every rank of a group must call the same collectives in "
        "the same order"};
    return finding;
  }
  return std::nullopt;
}

// One that is ahead in another communicator is only waiting there.
std::optional<Finding> lagging_process(const RasAnswer& answer) {
  std::set<std::pair<std::string, std::optional<int>>> ahead;
  for (const RasAnswer::Group& group : answer.groups) {
    for (const auto& [process, leads] : leads_in(group)) {
      if (leads.begin()->second > 0) ahead.emplace(process.node, process.pid);
    }
  }
  // The smallest communicator is the nearest to the cause.
  for (auto group = answer.groups.rbegin(); group != answer.groups.rend(); ++group) {
    auto behind = leads_in(*group);
    std::erase_if(behind, [&](const auto& entry) {
      return entry.second.begin()->second > 0 || ahead.contains({entry.first.node, entry.first.pid});
    });
    if (behind.empty()) continue;
    const auto& [process, leads] = *behind.begin();
    const bool is_whole = is_the_whole_job(answer, *group);
    Finding finding = ras_finding_on(process, is_whole, code::kCollectiveTimeout, "never-came");
    finding.message = fmt::format("{} has not come to {} that others have launched",
                                  ras_name(process, is_whole), kind_text({leads.begin()->first}));
    if (behind.size() > 1)
      finding.notes = {fmt::format("{} ranks in all are behind in that communicator", behind.size())};
    finding.help = {std::string(kSeeWhereItIs)};
    return finding;
  }
  return std::nullopt;
}

std::optional<Finding> uneven_counts(const RasAnswer& answer) {
  for (const RasAnswer::Group& group : answer.groups) {
    if (std::optional<Finding> finding = other_kind(answer, group)) return finding;
  }
  if (std::optional<Finding> finding = lagging_process(answer)) return finding;
  const auto group =
      std::ranges::find_if(answer.groups, [](const auto& each) { return !each.uneven.empty(); });
  if (group == answer.groups.end()) return std::nullopt;
  Finding finding{
      .code = code::kCollectiveTimeout,
      .confidence = Confidence::likely,
      .message = "some ranks have launched fewer collectives than others, and RAS does not name them",
      .help = {"`ncclras -v` names more; the ranks that it lists as ahead are only waiting"}};
  if (const auto leads = leads_in(*group); leads.size() == 1 && leads.begin()->second.begin()->second > 0) {
    const auto& [process, lead] = *leads.begin();
    finding.message =
        fmt::format("{} has launched {} that no other rank has",
                    ras_name(process, is_the_whole_job(answer, *group)), kind_text({lead.begin()->first}));
    finding.help = {"either it makes a call that the others skip, or all of them are held up; " +
                    std::string(kSeeWhereItIs)};
  }
  return finding;
}

}  // namespace

std::optional<Finding> ras_finding(const std::vector<RasAnswer>& answers) {
  if (answers.empty()) return std::nullopt;
  if (std::optional<Finding> finding = lost_process(answers.back())) return finding;
  if (std::optional<Finding> finding = reported_error(answers.back())) return finding;
  std::optional<Finding> finding = uneven_states(answers.back());
  if (!finding) finding = uneven_counts(answers.back());
  if (!finding || (answers.size() > 1 && answers[answers.size() - 2].groups == answers.back().groups))
    return finding;
  if (answers.size() > 1 && !answers[answers.size() - 2].groups.empty())
    return std::nullopt;  // The counts have moved on.
  finding->inconclusive = true;
  finding->notes.emplace_back(
      "the ranks of a healthy job differ for a moment too; it is stuck if a second answer, some seconds "
      "later, is the same");
  return finding;
}

}  // namespace gpudiag
