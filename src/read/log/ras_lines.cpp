#include "read/log/ras_lines.h"

#include <utility>

#include "base/words.h"

namespace gpudiag {
namespace {

constexpr std::size_t kMostRasLines = std::size_t{1} << 18U;  // Of one answer.

const Pattern kRasSummary = R"(^[\d-]+ +[\d-]+ +[\d-]+ +\d+ +(?P<gpus>\d+)$)";
const Pattern kRasGroup = R"(^#\d+-\d+ \((?P<hash>[0-9a-f]{1,16})\) (?P<state>MISMATCH|INCOMPLETE|ERROR))";
const Pattern kRasCounts = R"(^Communicator ranks have different (?P<kind>\w{1,32}) operation counts)";
const Pattern kRasLevel =
    R"(^(?:(?P<ranks>\d{1,9}) ranks have|Rank \d+ has) (?:launched up to operation (?P<launched>\d{1,18})|not launched any))";
const Pattern kRasRank =
    R"(^Rank (?P<rank>\d{1,9}) .*?-- (?:GPU .* managed by process (?P<pid>\d{1,9}) on node (?P<node>\S{1,255}))?)";
const Pattern kRasProcess = R"(^Process (?P<pid>\d{1,9}) on node (?P<node>\S{1,255}) managing GPU)";
const Pattern kRasMissing = R"(^The missing ranks?: (?P<ranks>[\d,-]+))";
const Pattern kRasDead = R"(^(?P<lost>\d{1,9}) job process(?:es are| is) considered dead)";
const Pattern kRasSilent = R"(^Missing communicator data from (?P<lost>\d{1,9}) job process)";
const Pattern kRasFaction =
    R"(^(?:(?P<ranks>\d{1,9}) ranks|Rank \d+) (?:ha(?:ve|s) status|reported) (?P<what>\w[\w ]{0,40}?)(?: --|$))";

RasAnswer::Process ras_process(const Match& match) {
  return {words::to_number<int>(match["rank"]), match["node"], words::to_number<int>(match["pid"])};
}

}  // namespace

bool RasLines::take(std::string_view text) {
  if (std::exchange(summary_follows_, text.find(kSummaryHeading) != std::string_view::npos))
    gpus_ = words::to_number<std::uint64_t>(kRasSummary.capture(text, "gpus"));
  if (summary_follows_) return true;
  if (text.starts_with("Communicators... (")) {
    if (answers_.size() == 2) answers_.erase(answers_.begin());
    answers_.push_back({.gpus = gpus_});
    list_ = List::none;
    lines_ = 0;
    return true;
  }
  const bool is_taken =
      lines_ < kMostRasLines && (take_heading(text) || (list_ != List::none && take_member(text)));
  lines_ += is_taken ? 1 : 0;
  return is_taken;
}

bool RasLines::take_heading(std::string_view text) {
  if (const std::optional<Match> match = text.starts_with('#') ? kRasGroup.find(text) : std::nullopt) {
    answer().groups.push_back({.hash = (*match)["hash"]});
    list_ = List::none;
    if ((*match)["state"] == "INCOMPLETE") list_ = List::missing;
    if ((*match)["state"] == "ERROR") list_ = List::error;
  } else if (text.starts_with("Communicator ranks have different") && !answer().groups.empty()) {
    kind_ = collective_kind(kRasCounts.capture(text, "kind"));
    list_ = kRasCounts.occurs_in(text) ? List::level : List::state;
  } else if (text.find(" job process") != std::string_view::npos &&
             (kRasDead.occurs_in(text) || kRasSilent.occurs_in(text))) {
    list_ = kRasDead.occurs_in(text) ? List::dead : List::silent;
    const std::string lost = (list_ == List::dead ? kRasDead : kRasSilent).capture(text, "lost");
    answer().lost += words::to_number<std::uint64_t>(lost).value_or(0);
  } else {
    return false;
  }
  return true;
}

bool RasLines::take_member(std::string_view text) {
  if (list_ == List::dead || list_ == List::silent) {
    const std::optional<Match> match = kRasProcess.find(text);
    if (match) (list_ == List::dead ? answer().dead : answer().silent).push_back(ras_process(*match));
    return match.has_value();
  }
  RasAnswer::Group& group = answer().groups.back();
  if (list_ == List::state || list_ == List::error)
    return take_faction(text, list_ == List::state ? group.states : group.errors);
  const std::optional<Match> rank = kRasRank.find(text);
  if (list_ == List::missing) {
    if (rank) group.missing.push_back(ras_process(*rank));
    const std::string listed = kRasMissing.capture(text, "ranks");
    for (const std::string_view each : words::split(listed, ','))
      group.missing.push_back({.rank = words::to_number<int>(each.substr(0, each.find('-')))});
    return rank || !listed.empty();
  }
  std::vector<RasAnswer::Level>& levels = group.uneven[kind_];
  const std::optional<Match> level = kRasLevel.find(text);
  if (level)
    levels.push_back({words::to_number<std::uint64_t>((*level)["launched"]).value_or(0),
                      words::to_number<std::uint64_t>((*level)["ranks"]).value_or(1)});
  if (rank && !levels.empty()) levels.back().named.push_back(ras_process(*rank));
  return level || rank;
}

bool RasLines::take_faction(std::string_view text, std::vector<RasAnswer::Faction>& factions) {
  const std::optional<Match> faction = kRasFaction.find(text);
  const std::optional<Match> rank = kRasRank.find(text);
  if (faction)
    factions.push_back(
        {(*faction)["what"], words::to_number<std::uint64_t>((*faction)["ranks"]).value_or(1)});
  if (rank && !factions.empty()) factions.back().named.push_back(ras_process(*rank));
  return faction || rank;
}

// People paste only the part that matters.
RasAnswer& RasLines::answer() { return answers_.empty() ? answers_.emplace_back() : answers_.back(); }

std::vector<RasAnswer> RasLines::answers(const std::string& file) const {
  std::vector<RasAnswer> all = answers_;
  for (RasAnswer& each : all) each.file = file;
  return all;
}

}  // namespace gpudiag
