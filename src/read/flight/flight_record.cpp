#include "read/flight/flight_record.h"

#include <algorithm>

#include "base/json_mapping.h"
#include "base/pattern.h"
#include "read/flight/pickle.h"

namespace gpudiag {
namespace {

using Progression = Collective::Stage;

constexpr std::size_t kMostFlightFrames = 64;
constexpr std::size_t kLongestFlightText = 512;
constexpr std::size_t kMostFlightEntries = 100'000;
constexpr std::size_t kMostFlightGroups = 4096;
constexpr std::size_t kMostDimensions = 16;

const Pattern kRankByItsWord = R"((?i)rank[-_.=]?(?P<rank>\d{1,7})(?:\D|$))";
const Pattern kRankAtTheEnd = R"((?P<rank>\d{1,7})(?:\.(?:json|pkl|pickle))?(?:\.(?:gz|xz|zst))?$)";
const Pattern kFlightName = R"((?i)(?:trace|fr|dump|rank)\w*?_?\d+$)";
const Pattern kPeers = R"((?P<own>\d+) ?(?:->|<-) ?(?P<peer>\d+))";

std::string short_text(const Data& data) { return std::string(data.text().substr(0, kLongestFlightText)); }

// JSON has some numbers as texts.
std::optional<std::int64_t> number_in(const Data& data) {
  return data.number() ? data.number() : words::to_number<std::int64_t>(data.text());
}

std::uint32_t add_json(const Json& json, DataTree& tree) {
  if (json.is_string())
    return tree.add({.kind = Data::Kind::text, .text = json.get_ref<const std::string&>()});
  if (json.is_number_integer()) return tree.add({Data::Kind::number, json.get<std::int64_t>()});
  if (json.is_boolean()) return tree.add({Data::Kind::number, json.get<bool>() ? 1 : 0});
  if (!json.is_structured()) return 0;
  DataTree::Object all{json.is_array() ? Data::Kind::list : Data::Kind::dictionary};
  for (auto item = json.begin(); item != json.end(); ++item) {
    if (json.is_object()) all.items.push_back(tree.add({.kind = Data::Kind::text, .text = item.key()}));
    all.items.push_back(add_json(*item, tree));
  }
  return tree.add(std::move(all));
}

std::vector<int> ranks_in(std::string_view list) {
  std::vector<int> ranks;
  list = list.substr(0, list.find(']'));
  for (const std::string_view each : words::split(list.substr(list.find('[') + 1), ',')) {
    if (const std::optional<int> rank = words::to_number<int>(words::trimmed(each)); rank >= 0)
      ranks.push_back(*rank);
  }
  return ranks;
}

std::optional<double> time_in(const Data& unix_ns) {
  return unix_ns.number() > 0 ? std::optional(static_cast<double>(unix_ns.number().value_or(0)) / 1e9)
                              : std::nullopt;
}

std::optional<std::uint64_t> elements_in(const Data& shapes) {
  const Data shape = shapes.at(0);
  if (shapes.size() != 1 || shape.size() > kMostDimensions) return std::nullopt;
  std::uint64_t count = 1;
  for (std::size_t i = 0; i < shape.size(); ++i)
    count *= static_cast<std::uint64_t>(shape.at(i).number().value_or(1));
  return count;
}

// Before PyTorch 2.4, sends and receives are counted with the collectives, and a group has no name.
bool has_one_count(const Data& entry) { return entry["seq_id"].number().has_value(); }

// A process numbers its own groups, so only the first has the same number on all ranks.
std::string group_of(const Data& entry, int rank) {
  const std::optional<std::int64_t> number = entry["pg_id"].number();
  std::string name = short_text(entry["process_group"].at(0));
  if (!name.empty() || !number) return name;
  return number == 0 ? "0" : private_group(std::to_string(*number), rank);
}

Collective call_in(const Data& entry) {
  const std::string name = short_text(entry["profiling_name"]);
  const std::string_view state = entry["state"].text();
  Collective call{.kind = collective_kind(name),
                  .stage = Progression::queued,
                  .called_at = time_in(entry["time_created_ns"])};
  if (state == "started") call.stage = Progression::started;
  if (state == "completed") call.stage = Progression::ended;
  if (state == "completed") call.ended_at = time_in(entry["time_discovered_completed_ns"]);
  // Gloo never says that a call completed. It retires one when it is over, also by a timeout.
  if (name.starts_with("gloo:") && entry["retired"].number() == 1) call.stage = Progression::unknown;
  call.between_two = entry["is_p2p"].number() == 1 || is_a_transfer(call.kind);
  const std::optional<std::int64_t> number =
      entry[has_one_count(entry) ? "seq_id" : "collective_seq_id"].number();
  if (!call.between_two && number > 0) call.number = static_cast<std::uint64_t>(number.value_or(0));
  if (call.between_two) call.peer = words::to_number<int>(kPeers.capture(name, "peer"));
  if (has_one_size(call.kind) && name.find("coalesced") == std::string::npos) {
    // An input may be a list of pieces, or the output.
    call.count = elements_in(entry[call.kind == "reduce-scatter" ? "output_sizes" : "input_sizes"]);
    call.type = collective_type(entry["input_dtypes"].at(0).text());
  }
  return call;
}

// Only the entry that closes a batch of calls is told how it has fared, and a batch of collectives counts as
// one.
void add_call(Collective call, std::vector<Collective>& calls) {
  const bool closes_a_batch = call.kind == "group of calls";
  if (closes_a_batch && !calls.empty() && calls.back().between_two) {
    for (auto part = calls.rbegin(); part != calls.rend() && part->between_two && !part->number; ++part) {
      part->stage = std::max(part->stage, call.stage);
      part->number = 0;
    }
    return;
  }
  if (call.number && !calls.empty() && calls.back().number == call.number) {
    if (closes_a_batch) call.kind = calls.back().kind;
    call.count.reset();
    calls.pop_back();
  }
  calls.push_back(std::move(call));
}

// A communicator's calls end in their order, and the watchdog does not look at every one.
void settle(Communicator& communicator) {
  bool later_has_ended = false;
  for (auto call = communicator.calls.rbegin(); call != communicator.calls.rend(); ++call) {
    if (call->between_two) {
      call->number.reset();
      continue;
    }
    if (later_has_ended) call->stage = Progression::ended;
    later_has_ended = call->stage == Progression::ended;
    communicator.collectives = std::max(communicator.collectives, call->number.value_or(0));
  }
}

Stack stack_in(const Data& frames) {
  Stack stack;
  for (std::size_t i = 0; i < std::min(frames.size(), kMostFlightFrames); ++i) {
    const Data frame = frames.at(i);
    const std::int64_t line = frame["line"].number().value_or(0);
    stack.push_back({short_text(frame["filename"]),
                     line > 0 ? std::optional(static_cast<std::uint32_t>(line)) : std::nullopt,
                     short_text(frame["name"])});
  }
  return stack;
}

void read_entries(const Data& dump, FlightRecord& record) {
  const Data entries = dump["entries"];
  Activity& activity = record.rank.activity;
  std::map<std::string, Communicator> by_id;
  std::set<std::string> miscounted;
  for (std::size_t i = entries.size() - std::min(entries.size(), kMostFlightEntries); i < entries.size();
       ++i) {
    const Data entry = entries.at(i);
    const std::string id = group_of(entry, record.rank.rank);
    if (id.empty() || (by_id.size() == kMostFlightGroups && !by_id.contains(id))) continue;
    Communicator& communicator = by_id[id];
    if (communicator.id.empty())
      communicator = {.id = id, .name = short_text(entry["process_group"].at(1)), .rank = record.rank.rank};
    Collective call = call_in(entry);
    if (call.between_two && has_one_count(entry)) miscounted.insert(id);
    call.site = static_cast<std::uint32_t>(i);
    if (const std::optional<std::int64_t> timeout = number_in(entry["timeout_ms"]); timeout > 0)
      activity.timeout_seconds = static_cast<double>(timeout.value_or(0)) / 1000;
    add_call(std::move(call), communicator.calls);
  }
  for (auto& [id, communicator] : by_id) {
    if (miscounted.contains(id)) communicator.id = private_group(id, record.rank.rank);
    settle(communicator);
    keep_telling_calls(communicator);
    activity.communicators.push_back(std::move(communicator));
  }
  // So far, each call's site is the place of its entry.
  for (Communicator& communicator : activity.communicators) {
    for (Collective& call : communicator.calls)
      call.site = add_site(stack_in(entries.at(call.site.value_or(0))["frames"]), activity);
  }
}

// The names of the groups by the numbers that this process gave them. Both count up as groups are made,
// though some are given hashes for names.
std::map<std::int64_t, std::string> group_names(const std::map<std::int64_t, Data>& counts,
                                                const FlightRecord& record) {
  std::map<std::int64_t, std::string> names = {{0, "0"}};
  std::set<std::int64_t> counted;
  for (const auto& [name, ranks] : record.groups) {
    if (const auto number = words::to_number<std::int64_t>(name)) counted.insert(*number);
  }
  if (counted.size() != record.groups.size() || counted.size() != counts.size()) return names;
  auto name = counted.begin();
  for (const auto& [number, status] : counts) names[number] = std::to_string(*name++);
  return names;
}

// A group's entries may have been overwritten, or left out as finished. Its counts are still there.
void read_counts(const Data& dump, FlightRecord& record) {
  const Data all = dump["pg_status"];
  std::map<std::int64_t, Data> counts;
  for (std::size_t i = 0; i < std::min(all.size(), 2 * kMostFlightGroups); i += 2) {
    if (const std::optional<std::int64_t> number = number_in(all.at(i)))
      counts.emplace(*number, all.at(i + 1));
  }
  std::vector<Communicator>& communicators = record.rank.activity.communicators;
  std::set<std::string> known;
  for (const Communicator& communicator : communicators) known.insert(communicator.id);
  for (const auto& [number, name] : group_names(counts, record)) {
    if (!counts.contains(number) || known.contains(name)) continue;
    Communicator& communicator = communicators.emplace_back(
        communicator_by_counts(number_in(counts.at(number)["last_enqueued_collective"]).value_or(0),
                               number_in(counts.at(number)["last_completed_collective"]).value_or(0)));
    communicator.id = name;
    communicator.name = short_text(dump["pg_config"][name]["desc"]);
    communicator.rank = record.rank.rank;
  }
}

// A send names its peer by the place in its group.
void find_peers(FlightRecord& record) {
  for (Communicator& communicator : record.rank.activity.communicators) {
    if (std::ranges::none_of(communicator.calls, &Collective::between_two)) continue;
    const std::vector<int> ranks = ranks_in(record.groups[communicator.id]);
    for (Collective& call : communicator.calls) {
      if (call.peer && !ranks.empty())
        call.peer = std::cmp_less(*call.peer, ranks.size())
                        ? std::optional(ranks[static_cast<std::size_t>(*call.peer)])
                        : std::nullopt;
    }
  }
}

void read_dump(const Data& dump, FlightRecord& record) {
  constexpr std::size_t kLongestGroup = std::size_t{8} << 20U;
  const Data groups = dump["pg_config"];
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < std::min(groups.size(), 2 * kMostFlightGroups) && bytes < kLongestGroup;
       i += 2) {
    const std::string_view ranks = groups.at(i + 1)["ranks"].text();
    record.groups[short_text(groups.at(i))] = ranks;
    bytes += ranks.size();
  }
  // JSON leaves an empty list out.
  if (dump["entries"].kind() != Data::Kind::list && groups.kind() != Data::Kind::dictionary)
    record.rank.damage = "it has no list of collectives";
  read_entries(dump, record);
  read_counts(dump, record);
  find_peers(record);
}

}  // namespace

bool is_flight_record(std::string_view start, const fs::path& path) {
  const auto has = [&](std::string_view key) { return start.find(key) != std::string_view::npos; };
  if (start.starts_with('{'))
    return !has("\"schema_version\"") && (has("\"pg_config\":") || has("\"collective_seq_id\":"));
  if (start.size() < 2 || start[0] != '\x80' || start[1] < 2 || start[1] > 5) return false;
  constexpr std::size_t kShortestWhole = 64;
  return has("pg_config") || has("collective_seq_id") || has("time_created_ns") ||
         (start.size() < kShortestWhole && kFlightName.occurs_in(path.filename().string()));
}

Result<FlightRecord> read_flight_record(std::string_view bytes, const fs::path& name) {
  const std::string file = name.filename();
  const Pattern& place = kRankByItsWord.occurs_in(file) ? kRankByItsWord : kRankAtTheEnd;
  const std::optional<int> rank = words::to_number<int>(place.capture(file, "rank"));
  if (!rank)
    return Error{"it is a Flight Recorder dump, and its name must give its rank, as `trace_rank_3` does"};
  if (bytes.size() > kMostFlightRecordBytes)
    return Error{"it is larger than the limit for a Flight Recorder dump, 64 MiB"};
  FlightRecord record{.rank = {.rank = *rank, .file = name}};
  if (!bytes.starts_with('{')) {
    const Result<DataTree> tree = read_pickle(bytes);
    if (tree) read_dump(Data(*tree), record);
    if (!tree) record.rank.damage = tree.error().message;
  } else if (const Result<Json> json = parse_json(bytes, kMostFlightRecordBytes)) {
    DataTree tree;
    tree.root = add_json(*json, tree);
    read_dump(Data(tree), record);
  } else {
    record.rank.damage = "it is cut off, or damaged";
  }
  return record;
}

void add_flight_record(FlightRecord record, FlightRecords& all) {
  Memberships& known = all.groups[fs::path(record.rank.file).parent_path()];
  for (const auto& [id, ranks] : record.groups) {
    if (!known.contains(id)) known[id] = ranks_in(ranks);
  }
  all.ranks.push_back(std::move(record.rank));
}

}  // namespace gpudiag
