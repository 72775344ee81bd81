#include "diagnose/fleet/like_findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/host_list.h"
#include "base/words.h"
#include "knowledge/pages.h"

namespace gpudiag {
namespace {

constexpr std::size_t kMostExamples = 8;

// Findings are alike when they differ only in their numbers. Those of versions are all numbers.
std::string kind_of(const Claim& claim) {
  const Finding& finding = claim.finding;
  std::string kind =
      fmt::format("{} {} {} {} {} {}\n", finding.code, finding.check, static_cast<int>(claim.status),
                  static_cast<int>(finding.blame), finding.xid.value_or(0), claim.site);
  for (const Sign& sign : finding.signs) {
    if (sign.kind != Sign::Kind::passed_checks && sign.kind != Sign::Kind::program_xid)
      kind += std::to_string(static_cast<int>(sign.kind));
  }
  if (code::is_among(finding.code, {code::kNodeDiffers, code::kSuspectGpu})) return kind + finding.message;
  if (claim.site.empty())
    std::ranges::copy_if(finding.message, std::back_inserter(kind),
                         [](char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0; });
  return kind;
}

// For several nodes or GPUs. It says only what holds for all of them.
Finding of_many_nodes(const std::vector<Claim>& alike, std::size_t hosts) {
  Finding finding = alike[0].finding;
  if (hosts > 1) finding.host.clear();
  finding.gpu.clear();
  std::erase_if(finding.notes, [&](const std::string& note) {
    return std::ranges::any_of(
        alike, [&](const Claim& each) { return std::ranges::count(each.finding.notes, note) == 0; });
  });
  if (std::ranges::all_of(alike, [&](const Claim& each) { return each.finding.message == finding.message; }))
    return finding;
  for (const Claim& each : std::span(alike).first(std::min(alike.size(), kMostExamples)))
    finding.notes.push_back(each.finding.host + ", " + each.finding.message);
  if (alike.size() > kMostExamples)
    finding.notes.push_back(fmt::format("and {} more", alike.size() - kMostExamples));
  if (const CodePage* page = find_page(finding.code))
    finding.message =
        fmt::format("{}, on {}", page->code.summary,
                    words::counted(alike.size(), alike[0].finding.gpu.empty() ? "node" : "GPU"));
  return finding;
}

Claim as_one(const std::vector<Claim>& alike) {
  std::set<std::string> hosts;
  std::string latest;
  for (const Claim& each : alike) {
    if (!each.finding.host.empty()) hosts.insert(each.finding.host);
    latest = std::max({latest, each.finding.time, each.finding.last_time});
  }
  Claim claim = alike[0];
  Finding& finding = claim.finding;
  const bool is_a_jobs = finding.pid || finding.rank;
  if (alike.size() > 1 && !is_a_jobs) finding = of_many_nodes(alike, hosts.size());
  if (!hosts.empty()) finding.hosts = compact_hosts(hosts);
  if (alike.size() > 1) finding.not_after.clear();
  if (latest > finding.time) finding.last_time = latest;
  if (alike.size() > 1 && is_a_jobs)
    finding.notes.push_back(fmt::format("{} jobs failed so{}; this is the first", alike.size(),
                                        hosts.empty() ? "" : ", on " + finding.hosts));
  return claim;
}

}  // namespace

std::vector<Claim> group_like_claims(std::vector<Claim> claims) {
  std::map<std::string, std::size_t> places;
  std::vector<std::vector<Claim>> groups;
  for (Claim& claim : claims) {
    const std::size_t place = places.try_emplace(kind_of(claim), groups.size()).first->second;
    (place < groups.size() ? groups[place] : groups.emplace_back()).push_back(std::move(claim));
  }
  claims.clear();
  std::ranges::transform(groups, std::back_inserter(claims), as_one);
  return claims;
}

}  // namespace gpudiag
