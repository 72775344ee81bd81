#include "diagnose/fleet/missing_hosts.h"

#include <algorithm>
#include <set>

#include "base/host_list.h"
#include "knowledge/pages.h"

namespace gpudiag {
namespace {

// Knows a host by any spelling of its name.
class HostSet {
 public:
  void insert(const std::string& host) { by_short_name_.emplace(short_host(host), host); }

  [[nodiscard]] bool contains(const std::string& host) const {
    const auto [first, last] = by_short_name_.equal_range(short_host(host));
    return std::any_of(first, last, [&](const auto& entry) { return is_same_host(entry.second, host); });
  }

 private:
  std::multimap<std::string, std::string, std::less<>> by_short_name_;
};

void add_claim(std::span<const std::string> hosts, std::string message, std::vector<Claim>& claims) {
  if (hosts.empty()) return;
  Finding finding = usual_finding(code::kNoReport, std::move(message));
  finding.inconclusive = true;
  finding.hosts = compact_hosts(hosts);
  if (hosts.size() == 1) finding.host = hosts[0];
  claims.push_back({std::move(finding), Status::unknown});
}

}  // namespace

std::vector<Claim> add_missing_hosts(const std::vector<std::string>& expected,
                                     const std::vector<std::string>& outdated, Fleet& fleet) {
  HostSet known;
  for (const FleetNode& node : fleet.nodes) known.insert(node.host);
  std::vector<std::string> missing;  // The outdated first.
  for (const std::string& host : outdated) {
    if (known.contains(host)) continue;
    known.insert(host);
    missing.push_back(host);
  }
  const std::size_t old = missing.size();
  missing.reserve(old + expected.size());
  std::ranges::copy_if(expected, std::back_inserter(missing),
                       [&](const std::string& host) { return !known.contains(host); });

  std::vector<Claim> claims;
  add_claim(std::span(missing).subspan(old), "there is no report", claims);
  add_claim(std::span(missing).first(old), "the newest report is too old to count", claims);
  fleet.missing = claims.size() == 1 ? claims[0].finding.hosts : compact_hosts(missing);

  fleet.nodes.reserve(fleet.nodes.size() + missing.size());
  for (std::size_t i = 0; i < missing.size(); ++i) {
    // So short a summary needs no memory of its own.
    fleet.nodes.push_back({.host = std::move(missing[i]),
                           .status = Status::unknown,
                           .summary = i < old ? "report too old" : "no report"});
  }
  if (!std::ranges::is_sorted(fleet.nodes, host_before, &FleetNode::host))
    std::ranges::sort(fleet.nodes, host_before, &FleetNode::host);
  return claims;
}

}  // namespace gpudiag
