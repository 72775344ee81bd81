#include "diagnose/fleet/fleet_stage.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/enum_names.h"
#include "base/host_list.h"
#include "base/words.h"
#include "diagnose/blame.h"
#include "diagnose/fleet/like_findings.h"
#include "diagnose/fleet/missing_hosts.h"
#include "diagnose/fleet/outliers.h"
#include "diagnose/job/joining.h"
#include "diagnose/verdict.h"
#include "knowledge/codes.h"
#include "knowledge/messages.h"

namespace gpudiag {
namespace {

struct HostState {
  FleetNode node;
  std::vector<std::string> uuids;
  std::string passed_at;  // The time of a check that passed.
};

// A failure of a program or a compiler, or of what a container was given, is not the node's.
bool is_unfit(const NodeDigest& node) {
  if (node.status != Status::fail || node.findings.empty()) return false;
  const Finding& root = node.findings[0];
  const auto is_containers = [&](const Finding& finding) {
    return finding.warning ||
           (node.in_container && code::kDeviceUnavailable == finding.code && finding.gpu.empty());
  };
  const bool only_a_container = !root.warning && std::ranges::all_of(node.findings, is_containers);
  return root.blame != Blame::toolchain && root.blame != Blame::application && !only_a_container;
}

class FleetBuilder {
 public:
  void add_node(const NodeDigest& digest) {
    HostState& host = state_of(digest.host, digest.time);
    if (digest.is_capture) captured_hosts_.insert(digest.host);
    // A capture's time has no zone, so it may be a day ahead.
    const std::string surely_after =
        digest.is_capture ? words::utc(words::from_utc(digest.time).value_or(0) - 86'400) : digest.time;
    if (digest.is_check && digest.status == Status::pass)
      host.passed_at = std::max(host.passed_at, surely_after);
    for (const GpuDigest& gpu : digest.gpus) mark_gpu(host, gpu.uuid, gpu.status);
    for (Finding finding : digest.findings) {
      finding.host = digest.host;
      Claim claim = claim_of(std::move(finding));
      if (digest.strict && claim.status == Status::warn) claim.status = Status::fail;
      add_node_claim(std::move(claim));
    }
    if (digest.findings.empty()) host.node.status = worse_of(host.node.status, digest.status);
    if (is_unfit(digest)) drain_.insert(digest.host);
  }

  void add_node_claim(Claim claim) {
    mark_node(claim.finding, claim.status);
    claims_.push_back(std::move(claim));
  }

  void add_job_part(const JobAccount& part) {
    if (host_of(part).empty()) return;
    HostState& host = state_of(host_of(part), part.time);
    for (const std::string& gpu : part.program.value_or(Program()).gpus) mark_gpu(host, gpu, Status::pass);
  }

  // A job's failure counts against a node only where its GPU is at fault, and no later check has passed.
  void add_job_claim(Claim claim) {
    Finding& finding = claim.finding;
    if (is_the_gpus_own(finding) && has_passed_since(finding)) {
      finding.warning = true;
      finding.notes.emplace_back("the node has passed a check since");
      claim.status = Status::warn;
    }
    // Against a host that did give a capture, only a driver that does not work counts.
    const Pattern& complaint =
        captured_hosts_.contains(finding.host) ? wording::kOfNvidiaSmi : wording::kInPlaceOfACapture;
    const bool gave_no_capture =
        !captured_hosts_.empty() && finding.log && complaint.occurs_in(finding.log->text);
    if (gave_no_capture && !finding.host.empty() && claim.status == Status::fail) {
      drain_.insert(finding.host);
      mark_node(finding, claim.status);
    } else if (is_the_gpus_own(finding) && !finding.host.empty()) {
      const bool recovers = claim.status == Status::fail && !needs_repair(finding);
      if (claim.status == Status::fail && !recovers) drain_.insert(finding.host);
      mark_node(finding, recovers ? Status::warn : claim.status);
    }
    claims_.push_back(std::move(claim));
  }

  Fleet take_fleet() {
    Fleet fleet{.drain = compact_hosts(drain_)};
    for (auto& [name, host] : hosts_) fleet.nodes.push_back(std::move(host.node));
    return fleet;
  }

  // Within each status, the hardware's come first.
  std::vector<Claim> take_claims() {
    std::ranges::stable_partition(claims_,
                                  [](const Claim& claim) { return claim.finding.blame == Blame::hardware; });
    return group_like_claims(std::move(claims_));
  }

 private:
  [[nodiscard]] bool has_passed_since(const Finding& finding) const {
    const std::string time = last_seen(finding);
    return !time.empty() && hosts_.contains(finding.host) && hosts_.at(finding.host).passed_at > time;
  }

  void mark_node(const Finding& finding, Status status) {
    HostState& host = state_of(finding.host, "");
    if (worse_of(host.node.status, status) != host.node.status) host.node.summary = finding.message;
    host.node.status = worse_of(host.node.status, status);
    if (!finding.gpu.empty()) mark_gpu(host, finding.gpu, status);
  }

  HostState& state_of(const std::string& host, const std::string& time) {
    HostState& state = hosts_[host];
    state.node.host = host;
    state.node.time = std::max(state.node.time, time);
    return state;
  }

  static void mark_gpu(HostState& host, const std::string& uuid, Status status) {
    const auto place = static_cast<std::size_t>(
        (uuid.empty() ? host.uuids.end() : std::ranges::find(host.uuids, uuid)) - host.uuids.begin());
    if (place == host.uuids.size()) {
      host.uuids.push_back(uuid);
      host.node.gpus.push_back(status);
    }
    host.node.gpus[place] = worse_of(host.node.gpus[place], status);
  }

  std::map<std::string, HostState> hosts_;
  std::vector<Claim> claims_;
  std::set<std::string> drain_;
  std::set<std::string> captured_hosts_;
};

std::string summary_of(const Finding& finding) {
  const bool is_a_jobs = finding.pid || finding.rank ||
                         (finding.log && !wording::kInPlaceOfACapture.occurs_in(finding.log->text));
  if (finding.host.empty()) return (is_a_jobs ? "in a job: " : "") + finding.message;
  return fmt::format("{}{}: {}", is_a_jobs ? "in a job on " : "", finding.host, finding.message);
}

void add_summaries(const Fleet& fleet, Diagnosis& diagnosis) {
  const std::string counts = fleet_words(fleet);
  diagnosis.assurance = counts;
  for (Claim& claim : diagnosis.claims) claim.summary = counts + "; " + summary_of(claim.finding);
  for (Doubt& doubt : diagnosis.doubts) doubt.summary = counts + "; " + doubt.summary;
  if (fleet.nodes.empty() && diagnosis.claims.empty())
    diagnosis.doubts.push_back({Status::unknown, "no node's report is here"});
  for (const NodeDigest& node : diagnosis.nodes) {
    if (node.findings.empty() && node.status != Status::pass)
      diagnosis.doubts.push_back({node.status, counts});
  }
}

}  // namespace

std::string fleet_words(const Fleet& fleet) {
  std::vector<std::string> counts;
  for (const Status status : {Status::pass, Status::warn, Status::fail, Status::unknown}) {
    const auto count = std::ranges::count(fleet.nodes, status, &FleetNode::status);
    if (count != 0)
      counts.push_back(
          fmt::format("{} {}", words::number(static_cast<std::uint64_t>(count)), name_of(status)));
  }
  return fmt::format("{}{}{}", words::counted(fleet.nodes.size(), "node"), counts.empty() ? "" : ": ",
                     fmt::join(counts, ", "));
}

void describe_fleet(const Evidence& evidence, Diagnosis& diagnosis) {
  if (!diagnosis.is_fleet) return;
  FleetBuilder builder;
  for (const NodeDigest& node : diagnosis.nodes) builder.add_node(node);
  for (Finding& finding : find_outliers(diagnosis.nodes))
    builder.add_node_claim(claim_of(std::move(finding)));
  for (const JobAccount& part : diagnosis.parts) builder.add_job_part(part);
  for (Claim& claim : diagnosis.claims) builder.add_job_claim(std::move(claim));
  diagnosis.claims = builder.take_claims();

  Fleet& fleet = diagnosis.report.fleet.emplace(builder.take_fleet());
  fleet.reports = diagnosis.nodes.size() + diagnosis.parts.size();
  fleet.jobs = static_cast<std::uint64_t>(std::ranges::count(diagnosis.jobs, false, &JobAccount::is_of_logs));
  std::ranges::move(add_missing_hosts(evidence.question.expected, diagnosis.outdated_hosts, fleet),
                    std::back_inserter(diagnosis.claims));
  add_summaries(fleet, diagnosis);
}

}  // namespace gpudiag
