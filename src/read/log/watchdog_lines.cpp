#include "read/log/watchdog_lines.h"

#include "base/words.h"

namespace gpudiag {
namespace {

constexpr std::size_t kMostWatchdogs = std::size_t{1} << 17U;
constexpr std::size_t kMostGroupsOfARank = 16;
constexpr std::size_t kMostWatchdogFrames = 64;

const Pattern kTimedOut =
    R"(\[Rank (?P<rank>\d{1,7})\] Watchdog caught collective operation timeout: WorkNCCL\(SeqNum=(?P<number>\d{1,18}), OpType=(?P<kind>\w{1,40}))"
    R"((?:, NumelIn=(?P<in>\d{1,18}), NumelOut=(?P<out>\d{1,18}))?(?:.*?Timeout\(ms\)=(?P<timeout>\d{1,15}))?)";
// Before PyTorch 2.5 a group has one name. Before 2.4 that is a number which each process counts for itself.
const Pattern kProgress =
    R"(\[PG (?:ID \d+ PG GUID )?(?P<group>\w{1,64})(?: ?\((?P<name>[^)]{0,64})\))? Rank (?P<rank>\d{1,7})\](?P<why>.*?)[Ll]ast enqueued (?:NCCL )?work: )"
    R"((?P<enqueued>-?\d{1,18}), last completed (?:NCCL )?work: (?P<completed>-?\d{1,18}))";
const Pattern kRankOfTheJob = R"(\[rank(?P<rank>\d{1,7})\]:)";
const Pattern kOfTheTimedOut = "by watchdog at work|Timeout at NCCL work";
const Pattern kWatchdogFrame =
    R"(^#(?P<depth>\d+) (?P<function>\S{1,200}) from (?P<file>.{1,400}):(?P<line>\d{1,9})$)";

template <typename Number>
Number number_of(const Match& match, const std::string& name) {
  return words::to_number<Number>(match[name]).value_or(0);
}

Collective timed_out_call(const Match& match) {
  Collective call{.kind = collective_kind(match["kind"]), .stage = Collective::Stage::queued};
  // A batch may be of sends and receives, which are numbered apart from collectives.
  call.between_two = is_a_transfer(call.kind) || call.kind == "group of calls";
  if (!call.between_two) call.number = number_of<std::uint64_t>(match, "number");
  if (has_one_size(call.kind))
    call.count = words::to_number<std::uint64_t>(match[call.kind == "reduce-scatter" ? "out" : "in"]);
  return call;
}

}  // namespace

bool WatchdogLines::take(const LogLine& line, int run) {
  const std::string_view text = line.text;
  if (text.starts_with('#')) return take_frame(line);
  if (text.find("Stack trace of the failed collective") != std::string_view::npos) {
    const auto rank = ranks_.find(line.origin.rank.value_or(-1));
    printing_its_stack_ = rank != ranks_.end() && rank->second.stack.empty() ? &rank->second : nullptr;
    return true;
  }
  if (text.find("WorkNCCL(") != std::string_view::npos && take_timeouts(line, run)) return true;
  const auto match =
      text.find("ast enqueued") != std::string_view::npos ? kProgress.find(text) : std::nullopt;
  Rank* rank = match ? rank_of(line.whole, *match, run) : nullptr;
  if (rank == nullptr || rank->progress.size() == kMostGroupsOfARank) return false;
  const std::string group = (*match)["group"];
  if (names_.size() < kMostWatchdogs) names_.emplace(group, (*match)["name"]);
  const auto [seat, is_new] = seats_.try_emplace({group, number_of<int>(*match, "rank")}, rank);
  if (!is_new && seat->second != rank) shared_names_.insert(group);
  if (seats_.size() > kMostWatchdogs * kMostGroupsOfARank) seats_.erase(seat);
  rank->progress.try_emplace(group, number_of<std::int64_t>(*match, "enqueued"),
                             number_of<std::int64_t>(*match, "completed"));
  if (rank->timed_out && !rank->its_group && kOfTheTimedOut.occurs_in((*match)["why"]))
    rank->its_group = group;
  return true;
}

// Ranks that write at once run their lines together.
bool WatchdogLines::take_timeouts(const LogLine& line, int run) {
  const std::string_view text = line.text;
  std::size_t from = 0;
  for (std::optional<Match> match; (match = kTimedOut.find(text, from)); from = match->end) {
    const std::string_view before = text.substr(from, match->begin - from);
    // The exception repeats the line, often without the prefix that gives the job's rank.
    if (before.find("terminated with exception") != std::string_view::npos) continue;
    Rank* rank =
        rank_of(from == 0 ? std::string_view(line.whole).substr(0, line.whole.find("WorkNCCL(")) : before,
                *match, run);
    if (rank != nullptr) take_timeout(*match, *rank);
  }
  return from != 0;
}

void WatchdogLines::take_timeout(const Match& match, Rank& rank) {
  const Collective call = timed_out_call(match);
  if (const std::optional<Collective>& first = rank.timed_out) {
    is_muddled_ |= first->number == call.number && (first->kind != call.kind || first->count != call.count);
    return;
  }
  rank.timed_out = call;
  rank.place_in_group = number_of<int>(match, "rank");
  if (!match["timeout"].empty())
    rank.timeout_seconds = static_cast<double>(number_of<std::uint64_t>(match, "timeout")) / 1000;
}

// The line itself has the rank within its group, which is the job's only in the default group.
WatchdogLines::Rank* WatchdogLines::rank_of(std::string_view prefix, const Match& match, int run) {
  if (run_ != run) *this = {};
  run_ = run;
  const std::optional<int> in_the_job = words::to_number<int>(kRankOfTheJob.capture(prefix, "rank"));
  const bool is_of_another_group = !match["group"].empty() && match["group"] != "0";
  is_muddled_ |= !in_the_job && is_of_another_group;
  const int rank = in_the_job.value_or(number_of<int>(match, "rank"));
  return ranks_.size() < kMostWatchdogs || ranks_.contains(rank) ? &ranks_[rank] : nullptr;
}

// Another rank's stack may come in between, and starts again from 0.
bool WatchdogLines::take_frame(const LogLine& line) {
  if (printing_its_stack_ == nullptr) return false;
  const std::optional<Match> match = kWatchdogFrame.find(line.text);
  if (!match) return false;
  Stack& stack = printing_its_stack_->stack;
  if (number_of<std::size_t>(*match, "depth") != stack.size() || stack.size() == kMostWatchdogFrames) {
    printing_its_stack_ = nullptr;
    return false;
  }
  stack.push_back({(*match)["file"], number_of<std::uint32_t>(*match, "line"), (*match)["function"]});
  return true;
}

std::vector<RankRecord> WatchdogLines::records(const std::string& file) const {
  std::vector<RankRecord> all;
  if (is_muddled_) return all;
  for (const auto& [number, rank] : ranks_) {
    Activity activity{.timeout_seconds = rank.timeout_seconds};
    std::map<std::string, Communicator> by_id;
    for (const auto& [group, progress] : rank.progress)
      by_id[group] = communicator_by_counts(progress.first, progress.second);
    if (rank.timed_out) {
      // A rank that has its own number in the group is taken to be in the default one.
      Communicator& communicator =
          by_id[rank.its_group.value_or(rank.place_in_group == number ? "0" : private_group("?", number))];
      communicator.collectives = std::max(communicator.collectives, rank.timed_out->number.value_or(0));
      communicator.calls = {*rank.timed_out};
      communicator.calls[0].site = add_site(rank.stack, activity);
    }
    for (auto& [id, communicator] : by_id) {
      communicator.id = shared_names_.contains(id) ? private_group(id, number) : id;
      communicator.name = names_.contains(id) ? names_.at(id) : "";
      communicator.rank = number;
      activity.communicators.push_back(std::move(communicator));
    }
    all.push_back({number, file, std::move(activity)});
  }
  return all;
}

}  // namespace gpudiag
