#include "diagnose/job/host_clocks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace gpudiag {
namespace {

constexpr double kLaunchSpreadSeconds = 1.5;
constexpr double kNever = 1e18;

}  // namespace

HostClocks::HostClocks(const std::vector<ProcessResult>& processes) {
  std::map<std::string, std::pair<double, double>> spans;  // Each host's first start and first bad end.
  for (const ProcessResult& process : processes) {
    if (!process.job_started_at || !process.unix_seconds || process.state == ProcessResult::State::finished)
      continue;
    auto& [start, end] = spans.try_emplace(process.host, kNever, kNever).first->second;
    start = std::min(start, *process.job_started_at);
    end = std::min(end, *process.unix_seconds);
  }
  const auto first = std::ranges::min_element(spans, {}, [](const auto& host) { return host.second.first; });
  for (const auto& [host, span] : spans) {
    const double start = span.first - first->second.first;
    const double end = span.second - first->second.second;
    if (start > kLaunchSpreadSeconds && std::abs(end - start) < std::abs(end)) offsets_[host] = start;
  }
}

double HostClocks::time_of(const ProcessResult& process) const {
  const auto offset = offsets_.find(process.host);
  return process.unix_seconds ? *process.unix_seconds - (offset != offsets_.end() ? offset->second : 0)
                              : kNever;
}

std::string HostClocks::doubt(const ProcessResult& first, const ProcessResult& next) {
  if (first.host == next.host || !first.unix_seconds || !next.unix_seconds || !first.job_started_at ||
      !next.job_started_at)
    return {};
  const double apart = *first.job_started_at - *next.job_started_at;
  const double by_clocks = *next.unix_seconds - *first.unix_seconds;
  if (std::abs(apart) <= kLaunchSpreadSeconds || (by_clocks >= 0 && by_clocks + apart >= 0)) return {};
  return fmt::format(
      "by their own clocks, {} and {} started the job {:.3g} s apart; {}", first.host, next.host,
      std::abs(apart),
      by_clocks < 0 ? "the clocks were taken to differ by that much, or else " + next.host + " failed first"
                    : "if it is the clocks that differ, " + next.host + " failed first");
}

}  // namespace gpudiag
