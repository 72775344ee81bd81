// Runs the user's program, and watches what its processes leave until it ends.
#include <fmt/format.h>
#include <poll.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>

#include "base/host_list.h"
#include "base/installation.h"
#include "base/scratch_folder.h"
#include "base/words.h"
#include "collect/child/foreground.h"
#include "collect/child/process_tree.h"
#include "collect/node/node_survey.h"
#include "collect/output/output_scan.h"
#include "collect/preparation.h"
#include "collect/sanitizer.h"
#include "collect/watch/hangs.h"
#include "collect/watch/rank_stacks.h"
#include "collect/watch/watch.h"
#include "commands/job_evidence.h"
#include "commands/name_pattern.h"
#include "contract/launcher.h"
#include "contract/live_folder.h"
#include "contract/mps.h"
#include "diagnose/pipeline.h"
#include "gpudiag/commands.h"
#include "read/stored/heard_xids.h"
#include "read/stored/sanitizer_log.h"

namespace gpudiag {
namespace {

using namespace std::chrono_literals;

constexpr auto kTick = 100ms;
constexpr auto kSettling = 1s;  // A program that ends this soon after a failure gets one report, not two.
constexpr auto kSettlingOfTheLiving =
    5s;  // For a dump to begin, and for a process that saw its error to end.
constexpr auto kBetweenStacks = 10s;
constexpr auto kDumpStart = 10s;
constexpr auto kSurveyDeadline = 10s;

// Under MPS a dump faults the server's other clients too.
Mode usable_mode(Mode wanted) {
  if (wanted != Mode::dump || !mps_daemon_is_there()) return wanted;
  spdlog::warn("using trace mode: MPS is running, and a core dump would fault its other clients");
  return Mode::trace;
}

Result<fs::path> output_path(const ExecOptions& options) {
  const std::string& pattern = options.output;
  if (pattern == "-")
    return Error{"standard output is the program's; use `--json` for JSON on standard error"};
  Result<fs::path> path = expand_pattern(pattern);
  if (!path || path->empty()) return path;
  if (const Result<> usable = check_report_path(expand_path(pattern)); !usable) return usable.error();
  std::vector<fs::path> inputs(options.command.begin(), options.command.end());
  inputs.emplace_back("-");
  if (const Result<> safe = check_not_replaced(*path, inputs); !safe) return safe.error();
  return path;
}

AfterDump after_dump(const ExecOptions& options) {
  if (options.abort_at_fault) return AfterDump::aborts;
  return options.preserve_status ? AfterDump::keeps_status : AfterDump::sees_error;
}

Observation observation_of(const ExecOptions& options, Mode mode) {
  constexpr std::chrono::milliseconds kHoldForACapture = 2min;
  const bool reads_memory = options.capture || !options.no_values;
  return {.mode = mode,
          .for_hangs = options.hang_after || options.stall_after,
          .guard_alignment = options.guard_alignment,
          .printf_fifo_bytes = options.printf_fifo_bytes,
          .after_dump = after_dump(options),
          .longest_hold =
              reads_memory ? options.hold.value_or(options.capture ? kHoldForACapture : kUsualHold) : 0ms,
          .capture = options.capture,
          .without_pools = options.guard_alignment || options.sanitize == Sanitize::memory ||
                           options.sanitize == Sanitize::uninit};
}

// Before the program starts, so that no failure is lost to a folder that cannot be used.
Result<> prepare_capture(CaptureOptions& capture, const fs::path& evidence) {
  const Result<fs::path> folder = expand_pattern(capture.folder.string());
  if (!folder) return folder.error();
  capture.folder = *folder;
  const auto plain = [](const fs::path& path) { return (fs::absolute(path) / "").lexically_normal(); };
  if (!evidence.empty() && !capture.folder.empty() && plain(capture.folder) == plain(evidence))
    return Error{"`--capture` needs a folder of its own, and not that of `--evidence`"};
  const bool was_there = is_there(capture.folder);
  Result<> usable = prepare_new_folder(capture.folder, "the capture's folder");
  if (!was_there) rmdir(capture.folder.c_str());  // It is made again when there is something to save.
  return usable;
}

// Unless a folder was asked for, the first of the usual ones that has room for a dump, or else for anything.
Result<NewJobFolder> make_evidence_folder(const ExecOptions& options) {
  if (!options.evidence.empty()) {
    const Result<fs::path> parent = expand_pattern(options.evidence);
    Result<NewJobFolder> folder = parent ? NewJobFolder::create(*parent) : parent.error();
    if (!parent || folder) return folder;
    return Error{folder.error().message + "; name a folder that you may write with `--evidence`"};
  }
  for (const std::uintmax_t room : {std::uintmax_t{64} << 20U, std::uintmax_t{64} << 10U}) {
    for (const fs::path& parent :
         std::vector<fs::path>{ScratchFolder::temporary_folder(), "/tmp", "/var/tmp", kSharedMemory}) {
      Result<NewJobFolder> folder = NewJobFolder::create(parent);
      if (std::error_code ignored; folder && fs::space(folder->path(), ignored).available >= room)
        return folder;
      if (folder) folder->remove();
    }
  }
  return Error{"no folder has room for evidence; name one with `--evidence`"};
}

bool has_findings(const JobProcess& process) { return !process.digest.value().findings.empty(); }

class Execution {
 public:
  Execution(const ExecOptions& options, Mode mode, fs::path output, fs::path folder)
      : options_(options),
        output_(std::move(output)),
        folder_(std::move(folder)),
        job_{.tool_version = std::string(tool_version()),
             .time = words::utc(words::unix_seconds()),
             .host = host_name(),
             .rank = rank_from_launcher().rank,
             .ranks = rank_from_launcher().ranks,
             .program = {.name = options.command.at(0),
                         .mode = mode,
                         .job = job_name(),
                         .started_at = words::unix_seconds()}} {}

  Result<Executed> run() {
    const Keeping keeping{.rules = process_rules(),
                          .limit_bytes = options_.evidence_limit_bytes,
                          .no_values = options_.no_values};
    Result<std::unique_ptr<Watch>> watch =
        Watch::start(folder_, job_, {observation_of(options_, job_.program.mode), keeping});
    if (!watch) return watch.error();
    watch_ = std::move(*watch);
    job_.live_folder = watch_->live_folder();
    static_cast<void>(
        write_job(folder_, job_));  // A disk that has filled up since is no reason not to start.

    if (const std::optional<int> failure = start_program()) return conclude(*failure);
    while (!program_.outcome()) {
      wait_and_look();
      collect_the_ended();
      announce();
      glance_at_idle_ranks(watch_->table());
      if (options_.hang_after) end_if_hung();
      if (options_.stall_after && !program_.outcome()) end_if_stalled();
    }
    const Outcome& outcome = job_.program.outcome.emplace(*program_.outcome());
    job_.ended_at = words::unix_seconds();
    if (outcome.ending == Outcome::Ending::timed_out) return conclude(kExecHang);
    watch_->look();
    const auto& processes = watch_->table().processes();
    // It may have left by a way that the tap does not see, such as `quick_exit`.
    const bool owes_an_abort = !options_.preserve_status && outcome.exit_status &&
                               processes.contains(program_.pid()) &&
                               processes.at(program_.pid()).witnessed.survived_error;
    collect_the_rest(outcome);
    return conclude(owes_an_abort ? 128 + SIGABRT
                                  : outcome.exit_status.value_or(128 + outcome.signal.value_or(0)));
  }

  [[nodiscard]] bool has_evidence() const { return has_evidence_; }

 private:
  // The status to exit with, if it could not be started.
  std::optional<int> start_program() {
    const auto not_started = [&](const Error& why, int status) {
      job_.program.outcome = {.ending = Outcome::Ending::not_started, .start_error = why.message};
      return status;
    };
    std::vector<std::string> command = options_.command;
    if (const std::optional<Sanitize> check = options_.sanitize) {
      job_.program.sanitizer = sanitizer_tool(*check);
      const Result<std::vector<std::string>> words = sanitizer_command(*check, folder_ / kSanitizerLog);
      if (!words) return not_started(words.error(), kExecNoSanitizer);
      // Otherwise the error below is about the program itself.
      if (is_program(command[0])) command.insert(command.begin(), words->begin(), words->end());
    }
    const std::error_code code =
        program_.start(command, watch_->environment(), [&] { return output_scan_.redirect(); });
    if (!code) return std::nullopt;
    return not_started(file_error("run", command[0], code),
                       code == std::errc::no_such_file_or_directory ? kExecNotFound : kExecCannotRun);
  }

  void wait_and_look() {
    std::array<pollfd, 2> sources = {{{program_.descriptor(), POLLIN, 0}, {watch_->descriptor(), POLLIN, 0}}};
    poll(sources.data(), sources.size(), kTick.count());
    const bool dump_is_growing = watch_->look();
    program_.relay_signals(true);
    take_stacks_before_the_end();
    program_.relay_signals(dump_is_growing);
    if (!watch_->processes().empty() && !xid_listener_) {
      xid_listener_.emplace(Child{.command = {installation::xid_listener()},
                                  .output_file = folder_ / job_file::kXids,
                                  .error_file = "/dev/null"});
      program_.spare(xid_listener_->pid());
    }
  }

  // When one rank fails, or the scheduler's signal comes, the others are about to be killed.
  void take_stacks_before_the_end() {
    const auto is_ending = [&](const Watched* process) {
      const LiveFile* exited = process->marker(live::kExited);
      const bool failed = exited != nullptr ? exited->value != 0 : process->ended && !process->replaced;
      return process->pulse.has_peers && (failed || program_.holds_an_ending());
    };
    if (job_.program.outcome || is_ending_it_ ||
        (stacks_taken_ && Clock::now() - *stacks_taken_ < kBetweenStacks) ||
        std::ranges::none_of(watch_->processes(), is_ending))
      return;
    stacks_taken_ = Clock::now();
    take_all_stacks(watch_->table());
  }

  void finish(Watched& process, const std::optional<Outcome>& outcome) {
    watch_->finish(process, outcome);
    if (!news_since_) news_since_ = Clock::now();
  }

  // The end of gpudiag's own child is known better from its status.
  [[nodiscard]] bool is_the_program(const Watched& process) const {
    return process.pid == program_.pid() && !process.replaced;
  }

  void collect_the_ended() {
    for (Watched* process : watch_->processes()) {
      if (process->ended && !is_the_program(*process)) {
        finish(*process, process->outcome());
      } else if (!process->ended && process->faulted_since &&
                 Clock::now() - *process->faulted_since >=
                     (job_.program.mode == Mode::dump ? kSettlingOfTheLiving : kSettling)) {
        news_since_ = std::exchange(process->faulted_since, std::nullopt);
        watch_->collector().snapshot(*process);
      }
    }
  }

  void collect_the_rest(const Outcome& outcome) {
    const auto is_alive = [&](const auto& entry) {
      return !entry.second.ended && entry.first != program_.pid();
    };
    watch_->look();
    // A launcher may exit just before the ranks that it has killed.
    for (const auto deadline = Clock::now() + kSettling;
         watch_->table().dump_is_growing() || (!outcome.succeeded() && Clock::now() < deadline &&
                                               std::ranges::any_of(watch_->table().processes(), is_alive));) {
      wait_and_look();
    }
    collect_the_ended();
    watch_->look();  // A process that called exec may have a second ring.
    if (const auto left = std::ranges::count_if(watch_->table().processes(), is_alive); left != 0) {
      job_.gaps.push_back(
          {"the rest of the job",
           fmt::format("the program ended while {} of its processes that use CUDA still ran", left)});
    }
    for (Watched* process : watch_->processes())
      finish(*process, is_the_program(*process) ? outcome : process->outcome());
  }

  void announce() {
    if (!news_since_ || Clock::now() - *news_since_ < kSettling) return;
    news_since_.reset();
    Report report = report_so_far();

    bool is_new = false;
    for (const Finding& finding : report.findings) {
      if (!finding.warning && finding.pid && announced_.insert(finding.message).second) is_new = true;
    }
    if (!is_new) return;
    report.ranks_not_seen.clear();
    report.evidence.value().folder = folder_;
    // A stream could not take the report back when the next one comes.
    if (!is_stream(output_)) save(report);
    output_scan_.leave_out([&] { options_.on_failure(report); });
  }

  // Only GPU failures count while the launcher may yet deal with the others.
  Report report_so_far() {
    static_cast<void>(write_job(folder_, job_));
    std::vector<JobProcess> processes = watch_->collector().processes();
    std::erase_if(processes, std::not_fn(has_findings));
    return report_on(std::move(processes));
  }

  [[nodiscard]] Report report_on(std::vector<JobProcess> processes) const {
    Evidence evidence;
    evidence.jobs.push_back(
        {.job = job_, .heard = read_xids(folder_ / job_file::kXids), .processes = std::move(processes)});
    Report report = diagnose(evidence);
    report.command = "exec";
    return report;
  }

  void end_if_hung() {
    const std::vector<Watched*> hung = hung_processes(watch_->table(), *options_.hang_after);
    if (!hung.empty()) end_as_hung(hung, *options_.hang_after);
  }

  void end_if_stalled() {
    if (!has_stalled(watch_->table(), *options_.stall_after, last_activity_)) return;
    job_.program.stalled_seconds = std::chrono::duration<double>(*options_.stall_after).count();
    std::vector<Watched*> busy = watch_->processes();
    std::erase_if(busy, [](const Watched* process) {
      return process->ended || process->is_leaving() || !process->pulse.busy;
    });
    end_as_hung(busy, *options_.stall_after);
  }

  void end_as_hung(const std::vector<Watched*>& hung, std::chrono::milliseconds limit) {
    is_ending_it_ = true;
    const std::string mark = fmt::format("{}={}", live::kFolderVariable, watch_->live_folder().string());
    take_all_stacks(watch_->table());
    job_.without_cuda = ranks_without_cuda(with_descendants({program_.pid()}, mark), watch_->table());
    for (Watched* process : hung)
      process->witnessed.stalled_seconds = std::chrono::duration<double>(limit).count();
    // The others are taken first, since a dump ends its process, and a launcher then ends them.
    std::vector<Watched*> dumping;
    for (Watched* process : watch_->processes()) {
      if (!process->ended) process->witnessed.ended_at = words::unix_seconds();
      if (process->witnessed.stalled_seconds && is_worth_a_dump(*process)) {
        dumping.push_back(process);
      } else {
        finish(*process, process->outcome());
      }
    }
    std::vector<Watched*> asked = dumping;
    std::erase_if(asked, [](const Watched* process) { return !ask_for_dump(*process); });
    for (const auto deadline = Clock::now() + kDumpStart;
         watch_->table().dump_is_growing() ||
         (Clock::now() < deadline && !std::ranges::all_of(asked, &Watched::ended));) {
      wait_and_look();
    }
    for (Watched* process : dumping) finish(*process, std::nullopt);
    program_.end_as_hung(mark, [&] { return watch_->look(); });
  }

  Executed conclude(int status) {
    const Outcome& outcome = job_.program.outcome.value();
    program_.relay_signals(true);
    std::optional<LogEvidence> output = output_scan_.finish([&] { return program_.is_asked_to_end(); });
    if (options_.sanitize && outcome.ending != Outcome::Ending::not_started)
      output = read_sanitizer_log(folder_ / kSanitizerLog, std::move(output));
    keep_output(std::move(output), options_.command, job_);
    const bool failed =
        !outcome.succeeded() && outcome.signal != SIGINT && outcome.ending != Outcome::Ending::not_started;
    if (failed) watch_->collector().keep_finished_peers();
    std::vector<JobProcess> processes = watch_->collector().processes();
    const bool found = std::ranges::any_of(processes, has_findings);
    watch_->visits().finish(found);
    if (found || (failed && (job_.program.processes != 0 || job_.driver_wanted || job_.version_asked))) {
      NodeSurvey survey = survey_node({.deadline = kSurveyDeadline},
                                      watch_->live_folder());  // Meanwhile, the fault's Xids arrive.
      job_.node = std::move(survey.node);
      job_.passive = std::move(survey.passive);
    }
    xid_listener_.reset();
    job_.live_folder.clear();

    Report report = report_on(std::move(processes));
    has_evidence_ = !report.findings.empty() || (failed && !report.processes.empty());
    if (has_evidence_) {
      report.evidence.value().folder = folder_;
      std::error_code ignored;
      watch_->remove_incoming();
      Result<> written = write_job(folder_, job_);
      if (written) written = save_report(report, folder_ / job_file::kReport);
      if (!written) spdlog::error("{}", printable(written.error().message));
      for (const fs::path& file : files_in(folder_))
        fs::permissions(file, fs::perms::group_all | fs::perms::others_all, fs::perm_options::remove,
                        ignored);
    } else {
      report.evidence.value().used.clear();
    }
    // compute-sanitizer calls some races only warnings, and then leaves the status alone.
    if (options_.sanitize && status == 0 && report.verdict.status == Status::fail)
      status = exit_status(report);
    const bool saved = save(report);
    return {std::move(report), saved || status != 0 ? status : kExecOwnError, program_.interrupted()};
  }

  bool save(const Report& report) const {
    const Result<> saved = output_.empty() ? Result<>() : save_text(options_.render(report), output_);
    if (!saved) spdlog::error("{}", printable(saved.error().message));
    return static_cast<bool>(saved);
  }

  const ExecOptions& options_;
  fs::path output_;
  fs::path folder_;
  Job job_;
  std::unique_ptr<Watch> watch_;
  Foreground program_;
  OutputScan output_scan_{options_.scan_output};
  std::optional<BackgroundChild> xid_listener_;
  std::optional<Clock::time_point> news_since_;
  std::set<std::string> announced_;
  Clock::time_point last_activity_ = Clock::now();
  std::optional<Clock::time_point> stacks_taken_;
  bool is_ending_it_ = false;
  bool has_evidence_ = false;
};

}  // namespace

Result<Executed> exec_program(const ExecOptions& given) {
  ExecOptions options = given;
  if (options.sanitize && (options.hang_after || options.stall_after || options.guard_alignment ||
                           options.printf_fifo_bytes || options.capture))
    return Error{
        "`--sanitize` records nothing, so it cannot go with `--hang-after`, `--stall-after`, `--guard`, "
        "`--printf-fifo` or `--capture`"};
  const Mode mode = options.sanitize ? Mode::sanitize : usable_mode(options.mode);
  if (const Result<> installed = check_recorder(mode); !installed) return installed.error();
  const Result<fs::path> output = output_path(options);
  if (!output) return output.error();
  const Result<> can_capture =
      options.capture ? prepare_capture(*options.capture, options.evidence) : Result<>();
  if (!can_capture) return can_capture.error();
  const Result<NewJobFolder> folder = make_evidence_folder(options);
  if (!folder && options.evidence.empty()) {
    spdlog::warn("{}; the program runs unwatched", folder.error().message);
    return Error{file_error("run", options.command.at(0), replace_this_process(options.command)).message};
  }
  if (!folder) return folder.error();

  Execution execution(options, mode, *output, folder->path());
  Result<Executed> executed = execution.run();
  if (!execution.has_evidence()) folder->remove();
  return executed;
}

}  // namespace gpudiag
