// Makes one diagnosis of all that it is given.
#include <fmt/format.h>

#include <unistd.h>
#include <algorithm>

#include <sys/stat.h>
#include "base/words.h"
#include "commands/gather.h"
#include "commands/topics.h"
#include "diagnose/fleet/fleet_report.h"
#include "diagnose/log/log_rules.h"
#include "diagnose/process/diagnose.h"
#include "knowledge/codes.h"

namespace gpudiag {
namespace {

// `exec` may leave both its evidence and its report.
void drop_doubles(std::vector<Part>& parts) {
  std::set<fs::path> folders;
  for (const Part& part : parts) {
    if (part.kind == InputKind::evidence) folders.insert(part.input.path.filename());
  }
  std::erase_if(parts, [&](const Part& part) {
    const Report* report = part.report.get();
    return part.kind == InputKind::report && report != nullptr && report->program && report->evidence &&
           folders.contains(fs::path(report->evidence->folder).filename());
  });
}

// With its files named from the folder that the user gave.
Report take_report(Part& part) {
  Report report = std::move(*part.report);
  std::vector<std::string>& used = (report.evidence ? *report.evidence : report.evidence.emplace()).used;
  if (part.kind != InputKind::evidence) used = {""};
  for (std::string& file : used)
    file = part.kind == InputKind::evidence ? part.input.name / file : part.input.name;
  return report;
}

Report alone(Part& part) {
  if (part.kind == InputKind::evidence && part.report->evidence)
    part.report->evidence->folder = part.input.path;
  return std::move(*part.report);
}

void add_logs(const LogEvidence& logs, bool only_logs, Report& report) {
  EvidenceSummary& evidence = report.evidence ? *report.evidence : report.evidence.emplace();
  evidence.used.insert(evidence.used.end(), logs.used.begin(), logs.used.end());
  evidence.missing.insert(evidence.missing.end(), logs.gaps.begin(), logs.gaps.end());
  if (only_logs) report.verdict = clean_log_verdict(logs);
  weigh_logs(logs, report);
  if (!report.findings.empty() || logs.gaps.empty()) return;
  report.findings.push_back({.code = code::kIncomplete,
                             .message = "what could be read shows no GPU failure, but the rest is missing"});
  report.verdict = verdict_on(report.findings[0]);
}

// Neither speaks of these nodes as they are now.
bool is_set_aside(const Part& part) { return part.report && (part.report->replay || part.report->fleet); }

Report diagnose_all(Gathered& gathered, bool as_fleet, const FleetScope& scope) {
  auto& [parts, logs, unread] = gathered;
  drop_doubles(parts);
  Report report;
  if (!as_fleet && parts.size() <= 1 &&
      (parts.empty() || !parts[0].input.is_found || !parts[0].report->program)) {
    if (!parts.empty()) report = alone(parts[0]);
    add_logs(logs, parts.empty(), report);
    return report;
  }
  std::erase_if(parts, is_set_aside);
  as_fleet |= std::ranges::count_if(parts, [](const Part& part) { return part.digest.has_value(); }) > 1;
  std::vector<NodeDigest> nodes;
  std::vector<Report> others;
  for (Part& part : parts) {
    if (part.digest) nodes.push_back(std::move(*part.digest));
    if (!part.digest) others.push_back(take_report(part));
  }
  std::vector<JobParts> jobs = sort_into_jobs(std::move(others));
  if (as_fleet || jobs.size() > 1 || parts.empty()) {
    report = report_fleet(std::move(nodes), std::move(jobs), logs, scope);
    report.evidence = {.used = logs.used, .missing = logs.gaps};
    return report;
  }
  jobs.resize(1);
  for (Part& part : parts) {
    if (part.digest) jobs[0].push_back(take_report(part));
  }
  report = join_job(std::move(jobs[0]));
  add_logs(logs, false, report);
  return report;
}

Result<Report> explain_inputs(const ExplainOptions& options) {
  Result<FleetScope> scope = fleet_scope(options);
  if (!scope) return scope.error();
  const bool as_fleet = options.fleet || !options.expect_hosts.empty() || !options.since.empty();
  const Result<std::vector<Input>> inputs = list_inputs(options);
  // No node has answered yet.
  const bool is_bare = !inputs && !scope->expected.empty() && options.more_inputs.empty() &&
                       access((options.input / "").c_str(), R_OK | X_OK) == 0;
  if (!inputs && !is_bare) return inputs.error();
  Result<Gathered> gathered = is_bare ? Gathered() : gather(*inputs, options);
  if (!gathered) return gathered.error();
  // A report comes back as it was written, command and all.
  if (const std::vector<Part>& parts = gathered->parts;
      parts.size() == 1 && inputs->size() == 1 && !parts[0].input.is_found &&
      parts[0].kind == InputKind::report &&
      (!as_fleet || (parts[0].report->fleet && scope->expected.empty() && !scope->since)))
    return std::move(*parts[0].report);

  for (const Part& part : gathered->parts) {
    if (is_set_aside(part) && !part.input.is_found && (as_fleet || gathered->parts.size() > 1))
      return Error{fmt::format("`{}` is {}, and cannot be joined into another report; explain it alone",
                               part.input.path.string(),
                               part.report->fleet ? "a fleet's report" : "a replay")};
  }
  for (const std::string& log : gathered->logs.used) {
    if (struct stat status{}; stat(log.c_str(), &status) == 0)
      scope->logs_written_at[log] = static_cast<double>(status.st_mtime);
  }
  Report report = diagnose_all(*gathered, as_fleet, *scope);
  std::ranges::move(gathered->unread, std::back_inserter(report.evidence->missing));
  if (report.fleet && report.verdict.summary.empty()) give_fleet_verdict(report);
  if (options.more_inputs.empty() && type_of(options.input) == fs::file_type::directory)
    report.evidence->folder = options.input;
  if (report.time.empty()) report.time = words::utc(words::unix_seconds());
  report.tool_version = tool_version();
  report.command = "explain";
  return report;
}

}  // namespace

Result<Report> explain(const ExplainOptions& options) {
  if (options.input == "-" || is_there(options.input)) return explain_inputs(options);
  std::string words = options.input;
  for (const fs::path& word : options.more_inputs) words += " " + word.string();
  std::vector<Topic> topics = topics_for(words);
  if (topics.empty()) {
    const Result<Report> report = explain_inputs(options);
    return report ? report : Error{report.error().message + topic_hint(words)};
  }
  return Report{.verdict = {.summary = topics[0].name + ": " + topics[0].meaning},
                .tool_version = std::string(tool_version()),
                .command = "explain",
                .topics = std::move(topics)};
}

}  // namespace gpudiag
