#include "model/collectives.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/words.h"
#include "contract/python_library.h"

namespace gpudiag {
namespace {

struct KindSpelling {
  std::string_view part;
  std::string_view kind;
};

// The first whose part is in the name, without its case and its underscores.
constexpr auto kKindSpellings = std::to_array<KindSpelling>({
    {"barrier", "barrier"},
    {"allreduce", "all-reduce"},
    {"reducescatter", "reduce-scatter"},
    {"allgather", "all-gather"},
    {"alltoall", "all-to-all"},
    {"broadcast", "broadcast"},
    {"reduce", "reduce"},
    {"gather", "gather"},
    {"scatter", "scatter"},
    {"sendrecv", "send or receive"},
    {"send", "send"},
    {"recv", "receive"},
    {"coalesced", "group of calls"},
});

struct TypeSpelling {
  std::string_view name;
  std::string_view torchs;
  std::uint64_t bytes;
};

constexpr auto kTypeSpellings = std::to_array<TypeSpelling>({
    {"int8", "char", 1},
    {"uint8", "byte", 1},
    {"bool", "bool", 1},
    {"int32", "int", 4},
    {"uint32", "uint32", 4},
    {"int64", "long", 8},
    {"uint64", "uint64", 8},
    {"float16", "half", 2},
    {"bfloat16", "bfloat16", 2},
    {"float32", "float", 4},
    {"float64", "double", 8},
});

constexpr std::string_view kPrivateMark = " of rank ";
constexpr std::size_t kMostOfEachSort = 12;
constexpr std::size_t kMostOpenTransfers = 64;

// The first that are open, the last of all, and the last that were long in coming or in ending.
std::vector<Collective> telling_calls(const std::vector<Collective>& calls) {
  std::vector<bool> keep(calls.size());
  std::size_t collectives = 0;
  std::size_t transfers = 0;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    keep[i] = i + kMostOfEachSort >= calls.size() ||
              (is_unfinished(calls[i]) &&
               (calls[i].between_two ? ++transfers <= kMostOpenTransfers : ++collectives <= kMostOfEachSort));
  }
  std::size_t slow = 0;
  for (std::size_t i = calls.size(); i-- > 0 && slow < kMostOfEachSort;) {
    const double called = calls[i].called_at.value_or(0);
    const bool came_late = i != 0 && called - calls[i - 1].called_at.value_or(called) >= kLongWaitSeconds;
    if (came_late || calls[i].ended_at.value_or(called) - called >= kLongWaitSeconds) {
      keep[i] = true;
      ++slow;
    }
  }
  std::vector<Collective> kept;
  kept.reserve(static_cast<std::size_t>(std::ranges::count(keep, true)));
  for (std::size_t i = 0; i < calls.size(); ++i) {
    if (keep[i]) kept.push_back(calls[i]);
  }
  return kept;
}

}  // namespace

std::string collective_kind(std::string_view spelling) {
  std::string name = words::lower(spelling);
  std::erase(name, '_');
  const auto* known = std::ranges::find_if(
      kKindSpellings, [&](const KindSpelling& each) { return name.find(each.part) != name.npos; });
  return std::string(known != kKindSpellings.end() ? known->kind : "collective");
}

std::string collective_type(std::string_view spelling) {
  constexpr std::size_t kLongestName = 24;
  const std::string name = words::lower(spelling.substr(spelling.starts_with("nccl") ? 4 : 0, kLongestName));
  const auto* known = std::ranges::find(kTypeSpellings, name, &TypeSpelling::torchs);
  if (known != kTypeSpellings.end()) return std::string(known->name);
  return name == "unknown" ? "" : name;
}

std::optional<std::uint64_t> bytes_of(const Collective& call) {
  const auto* known = std::ranges::find(kTypeSpellings, call.type, &TypeSpelling::name);
  return call.count && known != kTypeSpellings.end() ? std::optional(*call.count * known->bytes)
                                                     : std::nullopt;
}

bool is_a_transfer(std::string_view kind) { return kind.starts_with("send") || kind == "receive"; }

bool has_one_size(std::string_view kind) {
  return kind.find("reduce") != kind.npos || kind == "broadcast" || kind == "all-gather" ||
         is_a_transfer(kind);
}

bool is_unfinished(const Collective& call) {
  return call.stage != Collective::Stage::ended && call.stage != Collective::Stage::unknown;
}

Communicator communicator_by_counts(std::int64_t enqueued, std::int64_t completed) {
  Communicator communicator{.collectives = static_cast<std::uint64_t>(std::max<std::int64_t>(enqueued, 0))};
  const auto next = static_cast<std::uint64_t>(std::max<std::int64_t>(completed, 0)) + 1;
  if (next <= communicator.collectives)
    communicator.calls = {{.number = next, .stage = Collective::Stage::queued}};
  return communicator;
}

std::string private_group(std::string_view id, int rank) {
  return fmt::format("{}{}{}", id, kPrivateMark, rank);
}

bool is_private_group(std::string_view id) { return id.find(kPrivateMark) != std::string_view::npos; }

void keep_telling_calls(Communicator& communicator) {
  communicator.calls = telling_calls(communicator.calls);
}

std::optional<std::uint32_t> add_site(Stack site, Activity& activity) {
  if (site.empty()) return std::nullopt;
  const auto own = std::ranges::find_if_not(site, is_python_library, &SourceFrame::file);
  if (own != site.end()) {
    site.erase(std::next(own, std::min<std::ptrdiff_t>(site.end() - own, 2)), site.end());
    if (own - site.begin() > 1) site.erase(site.begin() + 1, own);
  }
  const auto known = std::ranges::find(activity.sites, site);
  if (known != activity.sites.end()) return static_cast<std::uint32_t>(known - activity.sites.begin());
  site.shrink_to_fit();
  activity.sites.push_back(std::move(site));
  return static_cast<std::uint32_t>(activity.sites.size() - 1);
}

}  // namespace gpudiag
