#include "read/log/ras_json.h"

#include <algorithm>

#include "base/enum_names.h"
#include "base/json_mapping.h"
#include "base/pattern.h"

namespace gpudiag {
namespace {

constexpr std::string_view kFirstRasKey = "\"nccl_version\"";
const Pattern kStartOfRasJson = R"re((?m)^\{\s*"nccl_version":(?s:.{0,400})"communicators_count":)re";
// NCCL 2.28.9 leaves a comma out, after a missing rank's GPU.
const Pattern kLostComma = R"(("nvml_dev": -?\d+)(\s+"))";

// By `ncclResult_t`, in the words of the text form. The others are no errors.
constexpr auto kRasErrors = name_list("", "Unhandled CUDA error", "System error", "Internal error",
                                      "Invalid argument", "Invalid usage", "Remote process error");

RasAnswer::Process process_in(const Json& rank) {
  const int pid = rank.at("pid");
  return {rank.at("rank").get<int>(), pid > 0 ? rank.at("host").get<std::string>() : "",
          pid > 0 ? std::optional(pid) : std::nullopt};
}

void join_faction(const std::string& what, const RasAnswer::Process& process,
                  std::vector<RasAnswer::Faction>& factions) {
  auto faction = std::ranges::find(factions, what, &RasAnswer::Faction::what);
  if (faction == factions.end()) faction = factions.insert(faction, {what});
  ++faction->ranks;
  faction->named.push_back(process);
}

std::string state_in(const Json& status) {
  if (status.value("abort_flag", false)) return "ABORT";
  if (status.value("finalize_called", false) || status.value("destroy_flag", false)) return "FINALIZE";
  return status.at("init_state") == 0 ? "RUNNING" : "INIT";
}

void read_ras_ranks(const Json& ranks, RasAnswer::Group& group) {
  std::map<std::string, std::map<std::uint64_t, RasAnswer::Level>> levels;
  for (const Json& rank : ranks) {
    const RasAnswer::Process process = process_in(rank);
    const Json& status = rank.at("status");
    join_faction(state_in(status), process, group.states);
    for (const char* key : {"init_state", "async_error"}) {
      if (const std::size_t error = status.at(key); error != 0 && error < kRasErrors.size())
        join_faction(std::string(kRasErrors.at(error)), process, group.errors);
    }
    for (const auto& count : rank.at("collective_counts").items()) {
      RasAnswer::Level& level = levels[count.key()][count.value()];
      level.launched = count.value();
      ++level.ranks;
      level.named.push_back(process);
    }
  }
  for (auto& [kind, some] : levels) {
    if (some.size() == 1) continue;
    for (auto& [launched, level] : some) group.uneven[collective_kind(kind)].push_back(std::move(level));
  }
}

RasAnswer answer_in(const Json& json) {
  RasAnswer answer;
  std::multimap<std::uint64_t, RasAnswer::Group, std::greater<>> by_size;
  std::map<std::pair<std::string, std::optional<int>>, bool> lost;  // Whether each is dead.
  for (const Json& communicator : json.at("communicators")) {
    RasAnswer::Group group{.hash = communicator.at("hash")};
    read_ras_ranks(communicator.at("ranks"), group);
    for (const Json& rank : communicator.at("missing_ranks")) {
      const RasAnswer::Process process = process_in(rank);
      const Json& status = rank.contains("status") ? rank.at("status") : rank;
      const bool is_dead = status.value("considered_dead", false);
      if (is_dead || status.value("unresponsive", false)) {
        group.missing.push_back(process);
        lost[{process.node, process.pid}] |= is_dead;
      } else {
        join_faction("NOCOMM", process, group.states);
      }
    }
    if (group.states.size() == 1) group.states.clear();
    const std::uint64_t size = communicator.at("size");
    answer.gpus = std::max(answer.gpus.value_or(0), size);
    if (group != RasAnswer::Group{.hash = group.hash}) by_size.emplace(size, std::move(group));
  }
  for (auto& [size, group] : by_size) answer.groups.push_back(std::move(group));
  for (const auto& [process, is_dead] : lost)
    (is_dead ? answer.dead : answer.silent).push_back({.node = process.first, .pid = process.second});
  answer.lost = lost.size();
  return answer;
}

}  // namespace

bool is_ras_json(std::string_view start) {
  return start.find(kFirstRasKey) != std::string_view::npos &&
         kStartOfRasJson.occurs_in(start.substr(0, 4096));
}

Result<std::vector<RasAnswer>> read_ras_json(std::string_view text, const std::string& file) {
  if (text.size() > kMostRasJsonBytes)
    return Error{"it is larger than the limit for JSON of `ncclras`, 64 MiB"};
  std::vector<RasAnswer> answers;
  while (answers.size() < 2 && text.find(kFirstRasKey) != std::string_view::npos) {
    const std::size_t begin = std::min(text.rfind('{', text.rfind(kFirstRasKey)), text.size());
    std::string document(text.substr(begin));
    document.resize(document.rfind('}') + 1);
    kLostComma.replace_all(document, R"(\1,\2)");
    const Result<Json> json = parse_json(document, kMostRasJsonBytes);
    if (!json) return Error{"it is JSON of `ncclras`, but " + json.error().message};
    try {
      answers.insert(answers.begin(), answer_in(*json))->file = file;
    } catch (const Json::exception&) {
      return Error{"it is JSON of `ncclras`, in a form that this gpudiag does not know; give the text form"};
    }
    text = text.substr(0, begin);
  }
  return answers;
}

}  // namespace gpudiag
