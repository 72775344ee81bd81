#include "diagnose/fleet/outliers.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "knowledge/pages.h"

namespace gpudiag {
namespace {

constexpr std::size_t kFewestPeers = 3;

Finding warning(code::Code code, std::string message, const std::string& host) {
  Finding finding = usual_finding(code, std::move(message));
  finding.warning = true;
  finding.host = host;
  return finding;
}

void find_slow(const std::vector<NodeDigest>& nodes, std::size_t which, std::vector<Finding>& findings) {
  const Speed& speed = kSpeeds.at(which);
  std::map<std::string, std::vector<double>> by_model;
  for (const NodeDigest& node : nodes) {
    for (const GpuDigest& gpu : node.gpus) {
      if (gpu.speeds.at(which) && !gpu.model.empty()) by_model[gpu.model].push_back(*gpu.speeds.at(which));
    }
  }
  for (auto& [model, values] : by_model) std::ranges::sort(values);
  for (const NodeDigest& node : nodes) {
    for (std::size_t index = 0; index < node.gpus.size(); ++index) {
      const GpuDigest& gpu = node.gpus[index];
      const std::optional<double> value = gpu.speeds.at(which);
      const std::vector<double>& peers = by_model[gpu.model];
      const auto is_told = [&](const Finding& finding) {
        return finding.gpu == gpu.uuid && finding.check == speed.check;
      };
      if (!value || peers.size() < kFewestPeers || *value >= speed.least_share * peers[peers.size() / 2] ||
          std::ranges::any_of(node.findings, is_told))
        continue;
      const double usual = peers[peers.size() / 2];
      Finding& finding = findings.emplace_back(warning(
          code::kSlowGpu,
          fmt::format("GPU {}: {:.0f}% slower than its like in `{}`: {:g} {} against a median of {:g}", index,
                      100 - 100 * *value / usual, speed.check, *value, speed.unit, usual),
          node.host));
      finding.confidence = Confidence::likely;
      finding.gpu = gpu.uuid;
      finding.check = speed.check;
    }
  }
}

// For each thing that nodes should agree on, the hosts that have each value.
using Census = std::map<std::string, std::map<std::string, std::set<std::string>>>;

Census census_of(const std::vector<NodeDigest>& nodes) {
  Census census;
  for (const NodeDigest& node : nodes) {
    census["driver"][node.driver].insert(node.host);
    for (const GpuDigest& gpu : node.gpus) {
      if (gpu.model.empty()) continue;
      census["VBIOS of the " + gpu.model][gpu.vbios].insert(node.host);
      if (gpu.gsp_firmware != node.driver)
        census["GSP firmware of the " + gpu.model][gpu.gsp_firmware].insert(node.host);
      if (gpu.gsp_firmware == node.driver && !node.driver.empty())
        census["GSP firmware of the " + gpu.model]["the driver's own"].insert(node.host);
    }
    if (node.sees_all_gpus && !node.gpus.empty() && !node.gpus[0].model.empty() &&
        node.status != Status::fail)
      census["count of " + node.gpus[0].model][std::to_string(node.gpus.size())].insert(node.host);
  }
  return census;
}

void find_different(const std::vector<NodeDigest>& nodes, std::vector<Finding>& findings) {
  for (auto& [thing, values] : census_of(nodes)) {
    values.erase("");
    const auto count_of = [](const auto& entry) { return entry.second.size(); };
    const auto usual = std::ranges::max_element(values, {}, count_of);
    for (const auto& [value, hosts] : values) {
      const bool is_tied = std::ranges::count(values, usual->second.size(), count_of) > 1;
      if (value == usual->first && !is_tied) continue;
      for (const std::string& host : hosts) {
        findings.push_back(warning(
            code::kNodeDiffers,
            is_tied ? fmt::format("the {} is {}, and no one value is the most common", thing, value)
                    : fmt::format("the {} is {}, where most nodes have {}", thing, value, usual->first),
            host));
      }
    }
  }
}

}  // namespace

std::vector<Finding> find_outliers(const std::vector<NodeDigest>& nodes) {
  std::vector<Finding> findings;
  for (std::size_t which = 0; which < kSpeeds.size(); ++which) find_slow(nodes, which, findings);
  find_different(nodes, findings);
  return findings;
}

}  // namespace gpudiag
