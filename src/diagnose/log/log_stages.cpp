#include "diagnose/log/log_stages.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/words.h"
#include "diagnose/blame.h"
#include "diagnose/job/finding_order.h"
#include "diagnose/job/job_parts.h"
#include "diagnose/log/log_findings.h"

namespace gpudiag {
namespace {

// A program that succeeded has dealt with what it printed, unless that cannot be dealt with.
bool outlasts_success(const Finding& finding) {
  return code::is_kernel_fault(finding.code) || code::is_gpu_fault(finding.code) ||
         code::is_compiler_failure(finding.code);
}

// The recording knows who held the memory, and the output that the program did not get over it.
Finding with_its_account(Finding printed, const JobAccount& part) {
  const auto fits = [&](const Finding& shortage) {
    return shortage.code == printed.code && (!printed.rank || shortage.rank == printed.rank);
  };
  const std::vector<Finding>& all = part.outlived_shortages;
  auto account = std::ranges::find_if(all, [&](const Finding& each) { return fits(each) && !each.warning; });
  if (account == all.end()) account = std::ranges::find_if(all, fits);
  if (printed.warning || account == all.end()) return printed;
  Finding finding = *account;
  finding.log = std::move(printed.log);
  return finding;
}

void add_output(const Job& job, const LogEvidence& output, JobAccount& part) {
  std::vector<Recorded> recorded;
  for (Finding& finding : std::exchange(part.findings, {})) recorded.push_back({std::move(finding)});
  for (LogFinding& found : findings_in({&output, 1}, recorded, {.was_watched = true})) {
    Finding& finding = found.finding;
    if (!found.job) {
      if (found.repeats_a_report) continue;  // Another rank's gpudiag wrote it.
      // The program has not seen what the sanitizer wrote, so its success says nothing of that.
      const bool is_past = !has_failed(job) && !(finding.log && finding.log->file == kSanitizerLog);
      if (is_past && !outlasts_success(finding)) continue;
      if (finding.host.empty() && (job.rank || !finding.rank)) finding.host = job.host;
      if (!finding.rank && !code::is_wait(finding.code)) finding.rank = job.rank;
      finding.warning |= is_past;
      finding = with_its_account(std::move(finding), part);
    }
    part.findings.push_back(std::move(finding));
  }
}

std::string clean_logs_text(const std::vector<LogEvidence>& logs) {
  std::uint64_t lines = 0;
  for (const LogEvidence& log : logs) lines += log.lines;
  std::string text = fmt::format("no GPU failure in {}", words::counted(lines, "line"));
  const auto mention = [&](const LogQuote& quote, std::string_view what) {
    text += fmt::format("; line {}{} has {}: `{:.120}`", quote.line,
                        logs.size() > 1 ? " of " + quote.file : "", what, quote.text);
  };
  for (const LogEvidence& log : logs) {
    const auto event = std::ranges::find(log.events, Role::handled, &LogEvent::role);
    if (event == log.events.end()) continue;
    mention(event->quote, "an error that the program dealt with");
    break;
  }
  JobCourse course;
  for (const LogEvidence& log : logs) course.add(log);
  if (course.host_failure) mention(course.host_failure->quote, "an error on the host");
  if (course.kill)
    text += fmt::format("; {} (line {}{})", course.kill->value, course.kill->line,
                        logs.size() > 1 ? " of " + course.kill->file : "");
  return text;
}

// compute-sanitizer prints what it finds late, and nothing but its summary says that it found nothing.
std::optional<Doubt> unfinished_check(const LogEvidence& log) {
  for (const LogMark& began : log.marks) {
    const auto ends_it = [&](const LogMark& mark) {
      return mark.kind == MarkKind::check_ended && mark.file == began.file && mark.line > began.line;
    };
    if (began.kind == MarkKind::check_began && std::ranges::none_of(log.marks, ends_it))
      return Doubt{Status::unknown,
                   fmt::format("compute-sanitizer began at line {} of {}, and did not get to its summary",
                               began.line, began.file)};
  }
  return std::nullopt;
}

// A fleet's report takes a kernel's log as `check` does, since it too asks whether a node is fit for work.
// Returns whether the finding counts.
bool adopt_for_fleet(bool has_reports, LogFinding& found) {
  Finding& finding = found.finding;
  if (found.repeats_a_report && has_reports) return false;
  if (code::kSuspectGpu == finding.code && finding.blame != Blame::hardware) finding.warning = true;
  if (found.concerns_a_job || !finding.xid) return true;
  if (is_the_gpus_own(finding) && !needs_repair(finding)) finding.warning = true;
  return !code::is_kernel_fault(finding.code);  // A program's own Xid may be one that `run` raised.
}

bool is_of_saved_logs(const JobAccount& job, const Finding& finding) {
  return finding.log && !job.program && job.processes.empty() && finding.check.empty() &&
         !finding.instruction;
}

bool has_saved_logs(const JobAccount& job) {
  return std::ranges::any_of(job.findings,
                             [&](const Finding& finding) { return is_of_saved_logs(job, finding); });
}

std::string address_of_gpu(const JobAccount& job, const std::string& uuid) {
  if (!job.node || uuid.empty()) return {};
  const auto gpu = std::ranges::find(job.node->gpus, uuid, &Gpu::uuid);
  return gpu == job.node->gpus.end() ? "" : gpu->pci_address;
}

std::vector<Recorded> take_recorded(std::vector<JobAccount>& jobs, std::optional<double> since) {
  std::vector<Recorded> recorded;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const JobAccount& job = jobs[i];
    for (Finding& finding : std::exchange(jobs[i].findings, {})) {
      Recorded next{.job = i,
                    .job_name = job.program ? job.program->job : "",
                    .is_one_of_many = jobs.size() > 1,
                    .is_of_saved_logs = is_of_saved_logs(job, finding),
                    .gpu_address = address_of_gpu(job, finding.gpu)};
      const std::optional<double> time = words::from_utc(last_seen(finding));
      if (next.is_of_saved_logs && time && time < since) continue;
      next.finding = std::move(finding);
      recorded.push_back(std::move(next));
    }
  }
  return recorded;
}

}  // namespace

void add_own_output(const Evidence& /*evidence*/, Diagnosis& diagnosis) {
  for (JobAccount& part : diagnosis.parts) {
    order_findings(part);
    if (const Job* job = job_of(part); job != nullptr && job->output) add_output(*job, *job->output, part);
  }
}

void add_logs(const Evidence& evidence, Diagnosis& diagnosis) {
  std::vector<JobAccount>& jobs = diagnosis.jobs;
  const bool has_company = diagnosis.is_fleet || diagnosis.parts.size() > 1;
  if (evidence.logs.empty() && !(has_company && std::ranges::any_of(jobs, has_saved_logs))) return;
  const bool has_reports = !jobs.empty() || !evidence.nodes.empty();
  const std::vector<Recorded> recorded = take_recorded(jobs, evidence.question.since);
  if (jobs.empty() || diagnosis.is_fleet)
    jobs.push_back({.is_of_logs = true, .assurance = clean_logs_text(evidence.logs)});
  JobAccount& rest = jobs.back();
  if (const std::optional<Health>& health = diagnosis.report.health;
      health && health->capture && !rest.assurance.empty())
    rest.assurance += "; " + clean_logs_text(evidence.logs);
  for (const LogEvidence& log : evidence.logs) {
    rest.files.used.insert(rest.files.used.end(), log.used.begin(), log.used.end());
    rest.logs.push_back(&log);
    if (const std::optional<Doubt> doubt = unfinished_check(log)) rest.doubts.push_back(*doubt);
  }
  for (LogFinding& found : findings_in(evidence.logs, recorded, {.since = evidence.question.since})) {
    const bool is_logged = !found.job || is_of_saved_logs(jobs[*found.job], found.finding);
    if (is_logged && diagnosis.is_fleet && !adopt_for_fleet(has_reports, found)) continue;
    (found.job ? jobs[*found.job] : rest).findings.push_back(std::move(found.finding));
  }
}

}  // namespace gpudiag
