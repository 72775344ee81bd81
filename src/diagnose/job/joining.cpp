#include "diagnose/job/joining.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/host_list.h"
#include "base/words.h"
#include "diagnose/job/finding_order.h"
#include "diagnose/verdict.h"
#include "knowledge/codes.h"

namespace gpudiag {
namespace {

using Parts = std::vector<JobAccount*>;

template <typename T>
void append(std::vector<T>& to, const std::vector<T>& from) {
  to.insert(to.end(), from.begin(), from.end());
}

// The same for copies of one part, and for an `exec`'s evidence and its report. Empty where that cannot be
// told.
std::string identity_of(const JobAccount& part) {
  if (!part.program || !part.program->started_at) return {};
  const Program& program = *part.program;
  std::string identity =
      fmt::format("{} {} {} {}\n", program.host, program.name, program.job, *program.started_at);
  std::set<ProcessId> processes;
  for (const ProcessResult& process : part.processes) processes.insert(id_of(process));
  for (const ProcessId& id : processes)
    identity += fmt::format(" {} {}", id.pid.value_or(0), id.rank.value_or(-1));
  const auto own =
      std::ranges::find_if(part.findings, [](const Finding& finding) { return finding.pid.has_value(); });
  if (own != part.findings.end() && !own->source.empty())
    identity += fmt::format("\n{} {}", own->code, own->source[0].line.value_or(0));
  return identity;
}

// Of the evidence folder, which no two runs of `exec` share.
std::string folder_of(const JobAccount& part) {
  if (!part.program) return {};
  return part.evidence != nullptr ? part.evidence->folder
                                  : std::filesystem::path(part.files.folder).filename().string();
}

// The evidence counts before its report, and the last report before one from while the program ran.
void drop_copies(std::vector<JobAccount>& parts) {
  std::ranges::stable_partition(parts, [](const JobAccount& part) {
    return part.evidence != nullptr || !part.program || part.program->outcome;
  });
  std::set<std::string> identities;
  std::set<std::string> folders;
  std::vector<JobAccount> distinct;
  for (JobAccount& part : parts) {
    const std::string identity = identity_of(part);
    const std::string folder = folder_of(part);
    const bool is_superseded = part.evidence == nullptr && folders.contains(folder);
    if (is_superseded || (!identity.empty() && !identities.insert(identity).second)) continue;
    if (!folder.empty() && (part.evidence != nullptr || part.program->outcome)) folders.insert(folder);
    distinct.push_back(std::move(part));
  }
  parts = std::move(distinct);
}

std::set<int> ranks_of(const JobAccount& part) {
  std::set<int> ranks;
  for (const ProcessResult& process : part.processes) {
    if (process.rank) ranks.insert(*process.rank);
  }
  return ranks;
}

struct OpenJob {
  std::size_t place = 0;
  std::set<int> ranks;
};

std::vector<Parts> sort_into_jobs(Parts parts) {
  std::ranges::stable_sort(parts, {}, &JobAccount::time);
  std::vector<Parts> jobs;
  std::map<std::string, OpenJob> open;
  for (JobAccount* part : parts) {
    const std::string& name = part->program->job;
    std::set<int> ranks = ranks_of(*part);
    const auto known = ranks.empty() && name.empty() ? open.end() : open.find(name);
    const auto comes_again = [&](const OpenJob& job) {
      // Ranks of one job may have no number, but then they are on different hosts.
      if (ranks.empty()) return is_same_host(host_of(*jobs[job.place].back()), host_of(*part));
      return std::ranges::any_of(ranks, [&](int rank) { return job.ranks.contains(rank); });
    };
    if (known != open.end() && !comes_again(known->second)) {
      known->second.ranks.merge(ranks);
      jobs[known->second.place].push_back(part);
      continue;
    }
    if (!ranks.empty() || !name.empty()) open[name] = {jobs.size(), std::move(ranks)};
    jobs.push_back({part});
  }
  return jobs;
}

void add_program(const Program& part, std::optional<Program>& whole) {
  if (!whole) {
    whole = part;
    return;
  }
  whole->processes += part.processes;
  whole->launches += part.launches;
  whole->stalled_seconds = std::max(whole->stalled_seconds, part.stalled_seconds);
  append(whole->gpus, part.gpus);
  if (!is_same_host(whole->host, part.host)) whole->host.clear();
  const bool was_ended_as_hung = part.outcome && part.outcome->ending == Outcome::Ending::timed_out;
  if (whole->outcome && (whole->outcome->succeeded() || was_ended_as_hung)) whole->outcome = part.outcome;
}

// It says only, from a rank's output, that the rank waited for another.
bool is_a_printed_wait(const Finding& finding) {
  return finding.log && code::is_wait(finding.code) && finding.blame == Blame::undetermined;
}

// Programs kill their own workers, and launchers that restart one have dealt with it.
bool dealt_with_its_processes(const JobAccount& part) {
  return part.program && part.program->outcome && part.program->outcome->succeeded() && part.findings.empty();
}

void add_part(const JobAccount& part, JobAccount& job) {
  if (part.program) add_program(*part.program, job.program);
  job.time = std::max(job.time, part.time);
  std::ranges::copy_if(part.processes, std::back_inserter(job.processes), [&](const ProcessResult& process) {
    return process.state == ProcessResult::State::finished || !dealt_with_its_processes(part);
  });
  for (const Finding& finding : part.findings)
    (part.program && is_a_printed_wait(finding) ? job.waits : job.findings).push_back(finding);
  append(job.logs, part.logs);
  if (part.software.size() > job.software.size()) job.software = part.software;
  for (const Check& check : part.checks) {
    Status& worst = job.host_checks.try_emplace(host_of(part), check.status).first->second;
    worst = worse_of(worst, check.status);
  }
  append(job.xids, part.xids);
  append(job.files.used, part.files.used);
  append(job.files.missing, part.files.missing);
  append(job.earlier_roots, part.earlier_roots);
  append(job.doubts, part.doubts);
}

JobAccount join(const Parts& parts) {
  JobAccount job;
  for (const JobAccount* part : parts) add_part(*part, job);
  job.assurance = parts.size() == 1 ? parts[0]->assurance : "none of the inputs shows a GPU failure";
  if (parts.size() > 1) order_findings(job);

  // Of many nodes, the report describes the one that failed.
  const auto speaks_for_the_job = [&](const JobAccount* part) {
    return parts.size() == 1 ||
           (part->node && !job.findings.empty() && is_same_host(part->node->host, job.findings[0].host));
  };
  if (const auto found = std::ranges::find_if(parts, speaks_for_the_job); found != parts.end()) {
    job.node = (*found)->node;
    job.checks = (*found)->checks;
    job.kernel_log = (*found)->kernel_log;
  }
  return job;
}

bool is_too_old(const Parts& job, const Question& question) {
  return question.since && std::ranges::all_of(job, [&](const JobAccount* part) {
           return !part->time.empty() && words::from_utc(part->time) < question.since;
         });
}

}  // namespace

std::string host_of(const JobAccount& part) {
  if (part.program && !part.program->host.empty()) return part.program->host;
  if (part.node && !part.node->host.empty()) return part.node->host;
  return part.processes.empty() ? "" : part.processes[0].host;
}

void join_jobs(const Evidence& evidence, Diagnosis& diagnosis) {
  drop_copies(diagnosis.parts);
  Parts programs;
  Parts others;
  for (JobAccount& part : diagnosis.parts) (part.program ? programs : others).push_back(&part);
  std::vector<Parts> jobs = sort_into_jobs(std::move(programs));
  diagnosis.is_fleet = evidence.question.fleet || evidence.nodes.size() > 1 || jobs.size() > 1;
  for (JobAccount* part : others) {
    if (diagnosis.is_fleet && part->is_a_nodes) continue;
    (diagnosis.is_fleet || jobs.empty() ? jobs.emplace_back() : jobs[0]).push_back(part);
  }
  std::erase_if(jobs, [&](const Parts& job) { return is_too_old(job, evidence.question); });

  std::vector<JobAccount> counted;
  for (const Parts& parts : jobs) {
    diagnosis.jobs.push_back(join(parts));
    for (JobAccount* part : parts) counted.push_back(std::move(*part));
  }
  diagnosis.parts = std::move(counted);
}

}  // namespace gpudiag
