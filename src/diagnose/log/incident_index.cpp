#include "diagnose/log/incident_index.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/host_list.h"

namespace gpudiag {
namespace {

constexpr std::size_t kFewIncidents = 256;
constexpr std::size_t kAtEachEnd = 16;
constexpr std::size_t kKernelLinesAtEachEnd = 2048;

// The groups for incidents that any job's error may have to do with.
constexpr const char* kRecorded = "recorded";
constexpr const char* kOfSomeKernel = "kernel";

std::string kernel_group(std::string_view host) { return fmt::format("kernel of {}", short_host(host)); }

std::vector<std::string> groups_of(const PlacedEvent& event) {
  const LogFacts& facts = event.facts;
  std::vector<std::string> groups = {"file " + event.quote.file, fmt::format("story {}", event.story),
                                     fmt::format("meaning {} {} {} {} {}", event.code, facts.name,
                                                 facts.condition, facts.file, facts.line.value_or(0))};
  if (!facts.host.empty()) groups.push_back(fmt::format("host {}", short_host(facts.host)));
  if (event.rank) groups.push_back(fmt::format("rank {}", *event.rank));
  if (!event.job_number.empty()) groups.push_back("job " + event.job_number);
  return groups;
}

}  // namespace

void IncidentIndex::add(const PlacedEvent& event, bool is_recorded) {
  std::vector<std::string> groups = groups_of(event);
  if (is_recorded) groups.emplace_back(kRecorded);
  if (is_from_kernel_log(event)) groups.emplace_back(kOfSomeKernel);
  if (is_from_kernel_log(event)) groups.push_back(kernel_group(event.facts.host));
  for (const std::string& group : groups) groups_[group].push_back(count_);
  ++count_;
}

void IncidentIndex::add_ends(const std::string& name, std::size_t most,
                             std::vector<std::size_t>& near) const {
  const auto group = groups_.find(name);
  if (group == groups_.end()) return;
  const std::vector<std::size_t>& members = group->second;
  const auto few = static_cast<std::ptrdiff_t>(std::min(members.size(), most));
  near.insert(near.end(), members.begin(), members.begin() + few);
  near.insert(near.end(), members.end() - few, members.end());
}

std::vector<std::size_t> IncidentIndex::near(const PlacedEvent& event) const {
  std::vector<std::size_t> near;
  if (count_ <= kFewIncidents) {
    near.resize(count_);
    std::iota(near.begin(), near.end(), 0);
    return near;
  }
  std::vector<std::string> groups = groups_of(event);
  groups.emplace_back(kRecorded);
  groups.emplace_back(event.facts.host.empty() ? kOfSomeKernel : kernel_group(""));
  for (const std::string& name : groups) add_ends(name, kAtEachEnd, near);
  // A job's error may have come with any of its node's.
  if (!is_from_kernel_log(event)) add_ends(kernel_group(event.facts.host), kKernelLinesAtEachEnd, near);
  std::ranges::sort(near);
  near.erase(std::ranges::unique(near).begin(), near.end());
  return near;
}

}  // namespace gpudiag
