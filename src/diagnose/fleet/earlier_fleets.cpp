#include "diagnose/fleet/earlier_fleets.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/host_list.h"
#include "base/words.h"
#include "diagnose/verdict.h"
#include "knowledge/codes.h"

namespace gpudiag {
namespace {

// What the other inputs speak of.
class Coverage {
 public:
  explicit Coverage(const Evidence& evidence) {
    const auto is_a_jobs = [](const EarlierReport& earlier) { return earlier.report.program.has_value(); };
    has_jobs_ = !evidence.jobs.empty() || std::ranges::any_of(evidence.reports, is_a_jobs);
    for (const NodeDigest& node : evidence.nodes) hosts_.insert(short_host(node.host));
    for (const LogEvidence& log : evidence.logs) {
      for (const std::filesystem::path file : log.used) logs_.insert(file.filename());
    }
  }

  [[nodiscard]] bool covers(const Finding& finding) const {
    if (finding.log && logs_.contains(std::filesystem::path(finding.log->file).filename())) return true;
    if (finding.pid && has_jobs_) return true;
    const Result<std::vector<std::string>> hosts = expand_hosts(finding.hosts);
    const auto has_a_report = [&](const std::string& host) { return hosts_.contains(short_host(host)); };
    return hosts && !hosts->empty() && std::ranges::all_of(*hosts, has_a_report);
  }

 private:
  bool has_jobs_ = false;
  std::set<std::string_view> hosts_;
  std::set<std::string> logs_;
};

}  // namespace

Gap gap_for_earlier_fleet(const EarlierReport& fleet, const Evidence& evidence) {
  const Coverage coverage(evidence);
  const auto is_only_there = [&](const Finding& finding) {
    return status_of(finding) == Status::fail && code::kNoReport != finding.code && !coverage.covers(finding);
  };
  const bool is_too_old = words::from_utc(fleet.report.time) < evidence.question.since;
  if (is_too_old || std::ranges::none_of(fleet.report.findings, is_only_there))
    return {fleet.name, "it is a fleet's report, and cannot be joined into another report; explain it alone",
            true};
  return {fleet.name,
          "it is a fleet's report with a failure that nothing else here speaks of; explain it alone"};
}

}  // namespace gpudiag
