#include "diagnose/fleet/jobs.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/files.h"
#include "base/words.h"
#include "diagnose/job/job_rules.h"
#include "diagnose/job/xid_rules.h"
#include "knowledge/pages.h"
#include "read/symbols/signature.h"
#include "read/symbols/source_text.h"

namespace gpudiag {
namespace {

using Names = std::set<std::string>;

std::set<int> ranks_of(const Report& part) {
  std::set<int> ranks;
  for (const ProcessResult& process : part.processes) {
    if (process.rank) ranks.insert(*process.rank);
  }
  return ranks;
}

// Every script is `python`, so the outermost line that launched the kernel is part of the name.
std::string program_of(const Report& part, const Finding& finding) {
  const std::string name = part.program ? fs::path(part.program->name).filename() : "";
  const Stack stack = finding.kernel ? finding.kernel->launched_from : Stack();
  return stack.empty() || !stack.back().file.ends_with(".py")
             ? name
             : fs::path(stack.back().file).filename().string();
}

// An assert or a trap is the program's own word, and a freed or null pointer its own doing.
bool could_be_the_gpus(const Finding& finding) {
  const bool is_plain_bug = finding.cause == "use-after-free" || finding.cause == "host-pointer" ||
                            finding.cause == "failed-allocation" || finding.cause == "null-argument";
  return !is_plain_bug &&
         code::is_among(finding.code, {code::kIllegalAddress, code::kMisalignedAddress,
                                       code::kIllegalInstruction, code::kLaunchFailure, code::kWrongResult});
}

struct Fault {
  std::string site;
  std::string program;
  std::string host;
};

struct History {
  std::map<std::string, std::vector<Fault>> faults;  // By GPU.
  std::map<std::string, Names> gpus_by_site;
  Names repeated_sites;  // Several processes of one job failed there.
  Names worked;          // The GPUs on which a program ended well.

  [[nodiscard]] bool travels(const std::string& site) const {
    return repeated_sites.contains(site) || (gpus_by_site.contains(site) && gpus_by_site.at(site).size() > 1);
  }
};

void take_part(const Report& part, History& history) {
  for (const Finding& finding : part.findings) {
    const std::string site = site_of(finding);
    if (finding.warning || finding.gpu.empty() || site.empty()) continue;
    history.gpus_by_site[site].insert(finding.gpu);
    if (std::ranges::count(finding.knock_on, ProcessResult::State::failed, &ProcessResult::state) != 0)
      history.repeated_sites.insert(site);
    if (could_be_the_gpus(finding))
      history.faults[finding.gpu].push_back({site, program_of(part, finding), finding.host});
  }
  if (!part.program || !part.program->outcome || !part.program->outcome->succeeded() ||
      !part.findings.empty())
    return;
  history.worked.insert(part.program->gpus.begin(), part.program->gpus.end());
}

// Someone who only ever uses one GPU has all their bugs there, so others must be seen to be well.
std::optional<Finding> suspicion_of(const std::string& gpu, const History& history, const Names& checked) {
  Names programs;
  Names sites;
  for (const Fault& fault : history.faults.at(gpu)) {
    if (history.travels(fault.site) || !sites.insert(fault.site).second) continue;
    programs.insert(fault.program);
  }
  if (programs.size() < 2) return std::nullopt;
  const auto is_well = [&](const std::string& other) {
    return other != gpu && !history.faults.contains(other);
  };
  const auto worked = static_cast<std::uint64_t>(std::ranges::count_if(history.worked, is_well));
  const auto passed = static_cast<std::uint64_t>(std::ranges::count_if(checked, is_well));
  if (worked + passed == 0) return std::nullopt;
  const CodePage& page = *find_page(code::kSuspectGpu.name);
  const bool is_clear = worked != 0 || programs.size() > 2;
  return Finding{
      .code = page.code,
      .blame = is_clear ? page.blame : Blame::undetermined,
      .confidence = is_clear ? Confidence::likely : Confidence::possible,
      .message = fmt::format("{} different programs failed on {}, each at a place that fails on no other GPU",
                             programs.size(), gpu),
      .warning = !is_clear,
      .host = history.faults.at(gpu)[0].host,
      .gpu = gpu,
      .notes = {fmt::format("they are `{}`", fmt::join(programs, "`, `")),
                fmt::format("of the other GPUs, {} ran jobs with no such failure, and {} passed their checks",
                            worked, passed)},
      .help = {std::string(page.help)}};
}

void weigh_failure(const History& history, const std::vector<Finding>& suspects, Finding& finding) {
  const std::string site = site_of(finding);
  if (history.gpus_by_site.contains(site) && history.gpus_by_site.at(site).size() > 1) {
    if (finding.blame == Blame::undetermined) finding.blame = Blame::application;
    finding.notes.push_back(
        fmt::format("{} fails on {} different GPUs, so it is the application and not a card", site,
                    history.gpus_by_site.at(site).size()));
  } else if (could_be_the_gpus(finding) && std::ranges::count(suspects, finding.gpu, &Finding::gpu) != 0) {
    finding.blame = Blame::undetermined;
    doubt_the_gpu(finding, "other programs fail on this GPU too");
  }
}

}  // namespace

std::string host_of(const Report& part) {
  if (part.program && !part.program->host.empty()) return part.program->host;
  if (part.node && !part.node->host.empty()) return part.node->host;
  return part.processes.empty() ? "" : part.processes[0].host;
}

std::string site_of(const Finding& finding) {
  if (const SourceFrame* own = own_frame(finding.source))
    return fmt::format("{}:{}", fs::path(own->file).filename().string(), own->line.value_or(0));
  return finding.kernel && !finding.kernel->name.empty() ? "`" + bare_name(finding.kernel->name) + "`" : "";
}

std::vector<JobParts> sort_into_jobs(std::vector<Report> parts) {
  std::ranges::stable_sort(parts, {}, [](const Report& part) { return std::pair(!part.program, part.time); });
  std::vector<JobParts> jobs;
  std::map<std::string, std::pair<std::size_t, std::set<int>>>
      open;  // By name: the job's place, and its ranks so far.
  for (Report& part : parts) {
    std::size_t place = part.program ? jobs.size() : 0;
    std::set<int> ranks = ranks_of(part);
    // Ranks of one job may have no number, but then they are on different hosts.
    if (part.program && (!ranks.empty() || !part.program->job.empty())) {
      auto& [known, seen] = open.try_emplace(part.program->job, place, std::set<int>()).first->second;
      const bool comes_again =
          ranks.empty()
              ? known < jobs.size() && host_of(jobs[known].back()) == host_of(part)
              : std::ranges::any_of(ranks, [&, &before = seen](int rank) { return before.contains(rank); });
      if (comes_again) seen.clear();
      place = known = comes_again ? place : known;
      seen.merge(ranks);
    }
    (place < jobs.size() ? jobs[place] : jobs.emplace_back()).push_back(std::move(part));
  }
  return jobs;
}

Report join_job(JobParts parts) {
  Report report{.evidence = EvidenceSummary()};
  std::map<std::string, Node> nodes;
  for (Report& part : parts) {
    report.time = std::max(report.time, part.time);
    if (part.node) nodes.emplace(part.node->host, *part.node);
    for (ProcessResult& process : part.processes) {
      if (!process.job_started_at && part.program) process.job_started_at = words::from_utc(part.time);
    }
    merge_into(report, std::move(part));
  }
  judge_job(report);
  if (!report.program && report.findings.empty())
    report.verdict = {.summary = "none of the inputs shows a GPU failure"};
  if (const auto node = nodes.find(report.findings.empty() ? "" : report.findings[0].host);
      node != nodes.end())
    report.node = node->second;
  return report;
}

std::vector<Finding> weigh_jobs(const std::vector<JobParts>& jobs, const std::vector<NodeDigest>& nodes) {
  History history;
  for (const JobParts& parts : jobs) {
    for (const Report& part : parts) take_part(part, history);
  }
  Names checked;
  for (const NodeDigest& node : nodes) {
    for (const GpuDigest& gpu : node.gpus) {
      if (gpu.status == Status::pass && !history.faults.empty()) checked.insert(gpu.uuid);
    }
  }
  std::vector<Finding> suspects;
  for (const auto& [gpu, faults] : history.faults) {
    if (std::optional<Finding> finding = suspicion_of(gpu, history, checked))
      suspects.push_back(std::move(*finding));
  }
  std::vector<Finding> findings = suspects;
  for (const JobParts& parts : jobs) {
    Report job = join_job(parts);
    for (Finding& finding : job.findings) {
      weigh_failure(history, suspects, finding);
      if (finding.time.empty()) finding.time = job.time;
      if (job.program && !job.program->job.empty())
        finding.notes.push_back("it was in job " + job.program->job);
      findings.push_back(std::move(finding));
    }
  }
  return findings;
}

}  // namespace gpudiag
