#include "render/html_charts.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "base/enum_names.h"
#include "base/words.h"
#include "diagnose/process/launch_facts.h"
#include "render/formats.h"

namespace gpudiag {
namespace {

constexpr std::size_t kMostColumns = 7;
constexpr double kChartWidth = 720;
constexpr double kChartHeight = 200;
constexpr auto kBandColours = name_list("#e03131", "#3b7ddd", "#d68a00", "#1f9d55", "#9c4dcc");
constexpr std::string_view kColourOfTheRest = "#888";

std::string collective_cell(const Collective& call, const RankGroup& group) {
  std::string_view role = group.at_fault ? "guilty" : "candidate";
  if (call.stage == Collective::Stage::ended) role = "finished";
  return fmt::format(R"(<td><div class="box {}"><small>{}</small>{}{}</div></td>)", role, name_of(call.stage),
                     markup_text(call.kind.empty() ? "collective" : call.kind),
                     call.count ? " of " + words::number(*call.count) : "");
}

std::string row_of_ranks(const RankGroup& group, const std::set<std::uint64_t>& numbers) {
  std::string cells = fmt::format("<th>{} {}</th>", group.count == 1 ? "rank" : "ranks",
                                  markup_text(fmt::format("{:.32}", group.ranks)));
  const auto is_collective_from = [&](std::uint64_t number) {
    return [number](const Collective& call) { return !call.between_two && call.number >= number; };
  };
  for (const std::uint64_t number : numbers) {
    const auto call = std::ranges::find_if(group.calls, is_collective_from(number));
    if (call == group.calls.end()) {
      cells += group.at_fault
                   ? R"(<td><div class="box guilty freed"><small>not called</small>&nbsp;</div></td>)"
                   : "<td></td>";
    } else {
      cells += call->number == number ? collective_cell(*call, group) : "<td></td>";
    }
  }
  if (!group.calls.empty() && group.calls.back().between_two)
    cells += collective_cell(group.calls.back(), group);
  return "<tr>" + cells + "</tr>";
}

}  // namespace

std::string ranks_figure(const Finding& finding) {
  std::set<std::uint64_t> numbers;
  for (const RankGroup& group : finding.ranks) {
    for (const Collective& call : group.calls) {
      if (call.number && !call.between_two) numbers.insert(*call.number);
    }
  }
  if (std::ranges::all_of(finding.ranks, [](const RankGroup& group) { return group.calls.empty(); }))
    return {};
  while (numbers.size() > kMostColumns) numbers.erase(numbers.begin());
  std::string rows = "<tr><th></th>";
  for (const std::uint64_t number : numbers)
    rows += fmt::format("<th>collective {}</th>", words::number(number));
  rows += "</tr>";
  for (const RankGroup& group : finding.ranks) rows += row_of_ranks(group, numbers);
  return fmt::format(
      R"(<figure class="ranks"><figcaption>The ranks, and their last calls in that communicator</figcaption><table>{}</table></figure>)",
      rows);
}

// Each band is drawn from the axis up, the highest first, so that the lower ones cover its foot.
std::string usage_figure(const Finding& finding) {
  if (!finding.memory || finding.memory->samples.size() < 2) return {};
  const MemoryUse& use = *finding.memory;
  const double top =
      std::max(1.0, static_cast<double>(std::ranges::max(use.samples, {}, &MemorySample::bytes).bytes));
  const double length = std::max(use.samples.back().seconds, 1e-3);
  const auto band = [&](std::string_view colour, const auto& bytes_of) {
    std::string points = fmt::format("0,{}", kChartHeight);
    for (const MemorySample& sample : use.samples)
      points += fmt::format(" {:.1f},{:.1f}", sample.seconds / length * kChartWidth,
                            (1 - static_cast<double>(bytes_of(sample)) / top) * kChartHeight);
    return fmt::format(R"(<polygon fill="{}" points="{} {},{}"/>)", colour, points, kChartWidth,
                       kChartHeight);
  };
  std::string bands = band(kColourOfTheRest, [](const MemorySample& sample) { return sample.bytes; });
  std::string legend =
      fmt::format(R"(<div><b style="color:{}">&#9632;</b> the other lines</div>)", kColourOfTheRest);
  for (std::size_t i = std::min(use.holders.size(), kBandColours.size()); i-- > 0;) {
    bands += band(kBandColours[i], [&](const MemorySample& sample) {
      return std::reduce(sample.held.begin(), sample.held.begin() + static_cast<std::ptrdiff_t>(
                                                                        std::min(i + 1, sample.held.size())));
    });
    const std::string place = own_place(use.holders[i].source);
    legend.insert(0, fmt::format(R"(<div><b style="color:{}">&#9632;</b> {}</div>)", kBandColours[i],
                                 markup_text(place.empty() ? "no line" : place)));
  }
  return fmt::format(
      R"(<figure class="usage"><figcaption>Live memory by the line that made it, over {:.3g} s; the top is {}</figcaption><svg viewBox="0 0 {} {}" role="img" style="width:100%;max-width:45rem;background:#8881">{}</svg><small>{}</small></figure>)",
      length, words::size(static_cast<std::uint64_t>(top)), kChartWidth, kChartHeight, bands, legend);
}

}  // namespace gpudiag
