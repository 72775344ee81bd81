#include "diagnose/fleet/fleet_report.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/host_list.h"
#include "base/pattern.h"
#include "base/words.h"
#include "diagnose/fleet/newest.h"
#include "diagnose/fleet/outliers.h"
#include "diagnose/health/node_health.h"
#include "diagnose/log/log_rules.h"
#include "knowledge/pages.h"
#include "render/tables.h"

namespace gpudiag {
namespace {

using Hosts = std::set<std::string>;

struct HostState {
  FleetNode node;
  std::vector<std::string> uuids;
  std::string passed_at;  // The time of a check that passed.
};

// A finding, and what it means for the verdict.
struct Weighed {
  Finding finding;
  Status status;
};

std::string short_name(const std::string& host) {
  return contains_pattern(host, R"(^[\d.]+$)") ? host : host.substr(0, host.find('.'));
}

// Findings are alike when they differ only in their numbers. Those of versions are all numbers.
std::string kind_of(const Weighed& weighed) {
  const Finding& finding = weighed.finding;
  const std::string site = site_of(finding);
  std::string kind =
      fmt::format("{} {} {} {} {} {}\n", finding.code, finding.check, static_cast<int>(weighed.status),
                  static_cast<int>(finding.blame), finding.xid.value_or(0), site);
  if (code::is_among(finding.code, {code::kNodeDiffers, code::kSuspectGpu})) return kind + finding.message;
  if (site.empty())
    std::ranges::copy_if(finding.message, std::back_inserter(kind),
                         [](char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0; });
  return kind;
}

Finding grouped(std::vector<Finding> alike) {
  constexpr std::size_t kMostExamples = 8;
  Hosts hosts;
  for (const Finding& each : alike) hosts.insert(each.host);
  hosts.erase("");
  Finding finding = alike[0];
  finding.hosts = compact_hosts(hosts);
  if (alike.size() == 1) return finding;
  if (finding.pid || finding.rank) {
    finding.notes.push_back(
        fmt::format("{} jobs failed so, on {}; this is the first", alike.size(), finding.hosts));
    return finding;
  }
  if (hosts.size() > 1) finding.host.clear();
  finding.gpu.clear();
  std::erase_if(finding.notes, [](const std::string& note) { return note.starts_with("it is the "); });
  if (std::ranges::count(alike, finding.message, &Finding::message) == std::ssize(alike)) return finding;
  for (std::size_t i = 0; i < std::min(alike.size(), kMostExamples); ++i)
    finding.notes.push_back(alike[i].host + ", " + alike[i].message);
  if (alike.size() > kMostExamples)
    finding.notes.push_back(fmt::format("and {} more", alike.size() - kMostExamples));
  if (const CodePage* page = find_page(finding.code))
    finding.message = fmt::format("{}, on {}", page->code.summary,
                                  words::counted(alike.size(), alike[0].gpu.empty() ? "node" : "GPU"));
  return finding;
}

class FleetBuilder {
 public:
  void add_node(const NodeDigest& digest) {
    HostState& host = state_of(digest.host, digest.time);
    if (digest.is_check && digest.verdict.status == Status::pass) host.passed_at = digest.time;
    for (const GpuDigest& gpu : digest.gpus) mark_gpu(host, gpu.uuid, gpu.status);
    for (Finding finding : digest.findings) {
      finding.host = digest.host;
      Status status = digest.verdict.status;  // With `--strict`, a warning fails.
      if (finding.warning && !digest.findings[0].warning) status = Status::warn;
      add(std::move(finding), status, true);
    }
    const auto is_containers = [&](const Finding& finding) {
      return finding.warning ||
             (digest.in_container && code::kDeviceUnavailable == finding.code && finding.gpu.empty());
    };
    const bool only_a_container = !digest.findings.empty() && !digest.findings[0].warning &&
                                  std::ranges::all_of(digest.findings, is_containers);
    if (digest.verdict.status == Status::fail && digest.verdict.blame != Blame::toolchain &&
        digest.verdict.blame != Blame::application && !only_a_container)
      drain_.insert(digest.host);
  }

  void add_job_part(const Report& part) {
    if (host_of(part).empty()) return;
    HostState& host = state_of(host_of(part), part.time);
    for (const std::string& gpu : part.program.value_or(Program()).gpus) mark_gpu(host, gpu, Status::pass);
  }

  // A job's failure counts against a node only where its GPU is at fault, and no later check has passed.
  void add_job_finding(Finding finding, const std::string& time) {
    const bool is_the_gpus = finding.blame == Blame::hardware || code::is_gpu_fault(finding.code) ||
                             code::kSuspectGpu == finding.code;
    if (is_the_gpus && !time.empty() && hosts_.contains(finding.host) &&
        hosts_.at(finding.host).passed_at > time) {
      finding.warning = true;
      finding.notes.emplace_back("the node has passed a check since");
    }
    Status status = finding.confidence == Confidence::possible || code::kIncomplete == finding.code
                        ? Status::unknown
                        : Status::fail;
    if (finding.warning) status = Status::warn;
    if (is_the_gpus && status == Status::fail && !finding.host.empty()) drain_.insert(finding.host);
    add(std::move(finding), status, is_the_gpus);
  }

  void add(Finding finding, Status status, bool marks_node) {
    if (marks_node && !finding.host.empty()) {
      HostState& host = state_of(finding.host, "");
      if (worse_of(host.node.status, status) != host.node.status) host.node.summary = finding.message;
      host.node.status = worse_of(host.node.status, status);
      if (!finding.gpu.empty()) mark_gpu(host, finding.gpu, status);
    }
    findings_.push_back({std::move(finding), status});
  }

  void add_missing(const std::vector<std::string>& expected, const Hosts& outdated) {
    Hosts known;
    for (const auto& [name, host] : hosts_) known.insert(short_name(name));
    Hosts old;
    for (const std::string& host : outdated) old.insert(short_name(host));
    const auto miss = [&](const std::string& host) {
      if (!known.insert(short_name(host)).second) return;
      missing_.insert(host);
      Finding finding = usual_finding(code::kNoReport, old.contains(short_name(host))
                                                           ? "the newest report is too old to count"
                                                           : "there is no report");
      finding.host = host;
      add(std::move(finding), Status::unknown, true);
    };
    std::ranges::for_each(expected, miss);
    std::ranges::for_each(outdated, miss);
  }

  Report finish() {
    const auto rank = [](const Weighed& w) {
      const std::array order = {Status::fail, Status::unknown};
      return std::pair(std::ranges::find(order, w.status) - order.begin(),
                       w.finding.blame != Blame::hardware);
    };
    std::ranges::stable_sort(findings_, {}, rank);
    Report report{.fleet = Fleet{.drain = compact_hosts(drain_), .missing = compact_hosts(missing_)}};
    if (!findings_.empty()) report.verdict = {findings_[0].status, findings_[0].finding.blame};
    std::map<std::string, std::size_t> places;
    std::vector<std::vector<Finding>> groups;
    for (Weighed& each : findings_) {
      const std::size_t place = places.try_emplace(kind_of(each), groups.size()).first->second;
      (place < groups.size() ? groups[place] : groups.emplace_back()).push_back(std::move(each.finding));
    }
    for (std::vector<Finding>& alike : groups) report.findings.push_back(grouped(std::move(alike)));
    for (auto& [name, host] : hosts_) report.fleet->nodes.push_back(std::move(host.node));
    std::ranges::sort(report.fleet->nodes, host_before, &FleetNode::host);
    return report;
  }

 private:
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
  std::vector<Weighed> findings_;
  Hosts drain_;
  Hosts missing_;
};

}  // namespace

Result<FleetScope> fleet_scope(const ExplainOptions& options) {
  FleetScope scope{.now = words::unix_seconds()};
  if (options.expect_hosts.find('/') != std::string::npos)
    return Error{"`--expect-hosts` takes names, not a file; for a file of them, use \"$(cat FILE)\""};

  Result<std::vector<std::string>> expected = expand_hosts(options.expect_hosts);
  if (!expected)
    return Error{fmt::format("cannot read `--expect-hosts {:.80}`: {}", options.expect_hosts,
                             expected.error().message)};
  scope.expected = std::move(*expected);
  if (options.since.empty()) return scope;
  const std::map<std::string, double> units = {{"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86'400}};
  const std::optional<Match> age =
      find_pattern(options.since, R"(^(?P<amount>\d{1,9}(?:\.\d+)?)(?P<unit>[smhd])$)");
  scope.since = age ? scope.now - std::stod((*age)["amount"]) * units.at((*age)["unit"])
                    : words::from_utc(options.since);
  if (!scope.since)
    return Error{fmt::format(
        "`--since {}` is neither an age, such as 90m, 2h or 7d, nor a time in UTC, such as 2026-01-31T04:00",
        options.since)};
  return scope;
}

Report report_fleet(std::vector<NodeDigest> nodes, std::vector<JobParts> jobs, const LogEvidence& logs,
                    const FleetScope& scope) {
  Hosts outdated;
  const auto is_old = [&](const std::string& time) {
    return scope.since && words::from_utc(time) < scope.since;
  };
  std::erase_if(
      nodes, [&](const NodeDigest& node) { return is_old(node.time) && (outdated.insert(node.host), true); });
  std::erase_if(jobs,
                [&](const JobParts& parts) { return std::ranges::all_of(parts, is_old, &Report::time); });
  keep_newest(nodes, scope.now);

  FleetBuilder builder;
  std::uint64_t reports = nodes.size();
  for (const NodeDigest& node : nodes) builder.add_node(node);
  for (Finding& finding : find_outliers(nodes)) builder.add(std::move(finding), Status::warn, true);
  for (const JobParts& parts : jobs) {
    reports += parts.size();
    for (const Report& part : parts) builder.add_job_part(part);
  }
  // In a kernel log, a program's own Xid may be one that `run` raised. gpudiag's own words repeat a report.
  Report of_jobs{.findings = weigh_jobs(jobs, nodes)};
  const auto time_of = [&](const Finding& finding) {
    const auto written = scope.logs_written_at.find(finding.log.value_or(LogQuote()).file);
    return finding.time.empty() && written != scope.logs_written_at.end() ? words::utc(written->second)
                                                                          : finding.time;
  };
  weigh_logs(logs, of_jobs, [&](Finding& finding) {
    return !(finding.xid && code::is_kernel_fault(finding.code)) &&
           !finding.log.value().text.starts_with("error[") &&
           (time_of(finding).empty() || !is_old(time_of(finding)));
  });
  for (const Finding& finding : of_jobs.findings) builder.add_job_finding(finding, time_of(finding));
  builder.add_missing(scope.expected, outdated);

  Report report = builder.finish();
  report.fleet->reports = reports;
  report.fleet->jobs = jobs.size();
  return report;
}

void give_fleet_verdict(Report& report) {
  Verdict& verdict = report.verdict;
  const Fleet& fleet = report.fleet.value();
  const std::size_t unread = report.evidence.value().missing.size();
  verdict.summary = fleet_words(fleet);
  if (fleet.nodes.empty() && report.findings.empty())
    verdict = {Status::unknown, Blame::undetermined, "no node's report is here"};
  if (!report.findings.empty()) {
    const Finding& root = report.findings[0];
    const bool is_a_jobs = root.pid || root.rank || root.log;
    verdict.summary +=
        fmt::format("; {}{}{}", is_a_jobs ? "in a job" + std::string(root.host.empty() ? ": " : " on ") : "",
                    root.host.empty() ? "" : root.host + ": ", root.message);
  }
  if (unread != 0) verdict.summary += fmt::format("; {} could not be used", words::counted(unread, "file"));
  if (unread != 0 && verdict.status == Status::pass) verdict.status = Status::warn;
}

}  // namespace gpudiag
