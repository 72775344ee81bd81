#include "read/recording/collective_records.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "model/collectives.h"

namespace gpudiag {
namespace {

constexpr std::size_t kLongestCommunicatorName = 64;

Collective::Stage stage_of(const format::Collective& entry) {
  using enum Collective::Stage;
  if (entry.channels_started != 0) return entry.channels_ended < entry.channels_started ? started : ended;
  if ((entry.flags & format::kQueued) == 0) return called;
  return (entry.flags & format::kFollowed) != 0 ? queued : unknown;
}

Collective collective_from(const RecordingFile& file, const format::Collective& entry) {
  const auto seconds = [](std::uint64_t unix_ns) { return static_cast<double>(unix_ns) / 1e9; };
  Collective call{.kind = collective_kind(file.text(entry.kind).substr(0, kLongestCommunicatorName)),
                  .between_two = (entry.flags & format::kBetweenTwo) != 0,
                  .type = collective_type(file.text(entry.type)),
                  .stage = stage_of(entry),
                  .called_at = seconds(entry.called_unix_ns)};
  if (entry.number != 0) call.number = entry.number;
  if (has_one_size(call.kind)) call.count = entry.count;
  if (entry.root_or_peer >= 0 && call.between_two) call.peer = entry.root_or_peer;
  if (entry.root_or_peer >= 0 && (call.kind == "broadcast" || call.kind == "reduce"))
    call.root = entry.root_or_peer;
  if (call.stage >= Collective::Stage::started) call.started_at = seconds(entry.started_unix_ns);
  if (call.stage == Collective::Stage::ended) call.ended_at = seconds(entry.ended_unix_ns);
  return call;
}

// A communicator's calls run in their order. Some ways of running one, such as by a copy engine, tell
// nothing.
void close_overtaken_calls(std::vector<Collective>& calls) {
  bool is_overtaken = false;
  for (Collective& call : std::views::reverse(calls)) {
    if (is_overtaken && call.stage < Collective::Stage::started) {
      call.stage = Collective::Stage::ended;
      call.started_at = call.ended_at = call.called_at;
    }
    is_overtaken |= !call.between_two && call.started_at;
  }
}

}  // namespace

void read_collectives(const RecordingFile& file, Recording& recording) {
  std::map<std::size_t, Communicator> by_number;
  std::size_t number = 0;
  for (const format::Communicator& entry : file.entries<format::Communicator>(format::kCommunicators)) {
    ++number;
    if (entry.flags != format::kIsNamed || entry.ranks == 1 || entry.rank < 0) continue;
    by_number[number] = {.id = fmt::format("{:016x}", entry.hash),
                         .name = std::string(file.text(entry.name).substr(0, kLongestCommunicatorName)),
                         .rank = entry.rank,
                         .ranks = entry.ranks > entry.rank ? std::optional(entry.ranks) : std::nullopt,
                         .collectives = entry.collectives};
  }
  std::vector<format::Collective> entries = file.entries<format::Collective>(format::kCollectives);
  std::ranges::sort(entries, {}, &format::Collective::sequence);
  std::map<format::Frames, std::uint32_t> sites;
  for (const format::Collective& entry : entries) {
    const auto communicator = by_number.find(entry.communicator);
    if (entry.sequence == 0 || communicator == by_number.end()) continue;
    const auto [site, is_new] = sites.try_emplace(entry.frames, sites.size());
    if (is_new) recording.collective_sites.push_back(site_of(entry.frames));
    communicator->second.calls.emplace_back(collective_from(file, entry)).site = site->second;
  }
  for (auto& [place, communicator] : by_number) {
    close_overtaken_calls(communicator.calls);
    recording.communicators.push_back(std::move(communicator));
  }
}

}  // namespace gpudiag
