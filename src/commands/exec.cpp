// Runs the user's program, and watches what its processes leave until it ends.
#include <fmt/format.h>
#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/inotify.h>

#include <algorithm>
#include <set>

#include "base/installation.h"
#include "base/scratch_folder.h"
#include "base/words.h"
#include "collect/child/foreground.h"
#include "collect/output/output_scan.h"
#include "collect/watch/collector.h"
#include "collect/watch/hangs.h"
#include "commands/name_pattern.h"
#include "contract/launcher.h"
#include "contract/live_folder.h"
#include "diagnose/job/job_report.h"
#include "gpudiag/commands.h"

namespace gpudiag {
namespace {

using namespace std::chrono_literals;

constexpr auto kTick = 100ms;
constexpr auto kSettling = 1s;  // A program that ends this soon after a failure gets one report, not two.
constexpr auto kDumpStart = 10s;
constexpr auto kSurveyDeadline = 10s;

// Under MPS a dump faults the server's other clients too.
Mode usable_mode(Mode wanted) {
  const char* chosen = std::getenv("CUDA_MPS_PIPE_DIRECTORY");
  if (wanted != Mode::dump || !is_there(fs::path(chosen != nullptr ? chosen : "/tmp/nvidia-mps") / "control"))
    return wanted;
  spdlog::warn("using trace mode: MPS is running, and a core dump would fault its other clients");
  return Mode::trace;
}

Result<fs::path> output_path(const std::string& pattern) {
  if (pattern == "-")
    return Error{"standard output is the program's; use `--json` for JSON on standard error"};
  Result<fs::path> path = expand_pattern(pattern);
  if (!path || path->empty()) return path;
  if (const Result<> usable = check_report_path(expand_path(pattern)); !usable) return usable.error();
  return path;
}

class Watch {
 public:
  Watch(const ExecOptions& options, Mode mode, fs::path output, const fs::path& folder, const fs::path& live)
      : options_(options),
        output_(std::move(output)),
        folder_(folder),
        live_(live),
        job_{.tool_version = std::string(tool_version()),
             .time = words::utc(words::unix_seconds()),
             .host = host_name(),
             .rank = rank_from_launcher().rank,
             .ranks = rank_from_launcher().ranks,
             .program = {.name = options.command.at(0),
                         .mode = mode,
                         .job = job_name(),
                         .started_at = words::unix_seconds()},
             .live_folder = live},
        table_(live, folder / job_file::kIncoming),
        collector_(folder, job_, options.evidence_limit_bytes) {}

  Result<Executed> run() {
    if (const Result<> written = write_job(folder_, job_); !written) return written.error();
    // The driver would expand any % in the evidence folder's path.
    std::error_code code;
    fs::create_symlink(folder_ / job_file::kIncoming, live_ / "dumps", code);
    if (code) return file_error("write to", live_, code);
    // Only to wake sooner: a dump is written in milliseconds, and the process's memory map is gone after it.
    inotify_add_watch(changes_.get(), live_.c_str(), IN_MOVED_TO);
    inotify_add_watch(changes_.get(), (folder_ / job_file::kIncoming).c_str(), IN_CREATE);

    const Observation observation{job_.program.mode,
                                  live_,
                                  live_ / "dumps/%p.core",
                                  folder_ / job_file::kIncoming,
                                  options_.hang_after.has_value(),
                                  options_.guard_alignment,
                                  options_.printf_fifo_bytes};
    code = program_.start(options_.command, observed_environment(observation),
                          [&] { return output_scan_.redirect(); });
    if (code) {
      job_.program.outcome = {.ending = Outcome::Ending::not_started,
                              .start_error = file_error("run", options_.command[0], code).message};
      return conclude(code == std::errc::no_such_file_or_directory ? kExecNotFound : kExecCannotRun);
    }
    while (!program_.outcome()) {
      wait_and_look();
      collect_the_ended();
      announce();
      if (options_.hang_after) end_if_hung();
    }
    const Outcome& outcome = job_.program.outcome.emplace(*program_.outcome());
    job_.ended_at = words::unix_seconds();
    if (outcome.ending == Outcome::Ending::timed_out) return conclude(kExecHang);
    collect_the_rest(outcome);
    return conclude(outcome.exit_status.value_or(128 + outcome.signal.value_or(0)));
  }

  [[nodiscard]] bool has_evidence() const { return has_evidence_; }

 private:
  void wait_and_look() {
    std::array<pollfd, 2> sources = {{{program_.descriptor(), POLLIN, 0}, {changes_.get(), POLLIN, 0}}};
    poll(sources.data(), sources.size(), kTick.count());
    for (std::array<char, 4096> events{}; read(changes_.get(), events.data(), events.size()) > 0;) {
    }
    look();
    program_.relay_signals(table_.dump_is_growing());
    if (!table_.processes().empty() && !xid_listener_) {
      xid_listener_.emplace(Child{.command = {installation::xid_listener()},
                                  .output_file = folder_ / job_file::kXids,
                                  .error_file = "/dev/null"});
    }
  }

  void look() {
    for (const LiveFile& marker : table_.update()) {
      (marker.kind == live::kWanted ? job_.driver_wanted : job_.version_asked) = true;
      std::error_code ignored;
      fs::remove(marker.path, ignored);
    }
  }

  void finish(Watched& process, const std::optional<Outcome>& outcome) {
    collector_.finish(table_, process, outcome);
    table_.forget(process);
    if (!news_since_) news_since_ = Clock::now();
  }

  // A copy, since `finish` takes its process out of the table.
  std::vector<Watched*> watched() {
    std::vector<Watched*> all;
    for (auto& [pid, process] : table_.processes()) all.push_back(&process);
    return all;
  }

  // The end of gpudiag's own child is known better from its status.
  [[nodiscard]] bool is_the_program(const Watched& process) const {
    return process.pid == program_.pid() && !process.replaced;
  }

  void collect_the_ended() {
    for (Watched* process : watched()) {
      if (process->ended && !is_the_program(*process)) {
        finish(*process, process->outcome());
      } else if (!process->ended && process->faulted_since &&
                 Clock::now() - *process->faulted_since >= kSettling) {
        news_since_ = std::exchange(process->faulted_since, std::nullopt);
        collector_.snapshot(*process);
      }
    }
  }

  void collect_the_rest(const Outcome& outcome) {
    const auto is_alive = [&](const auto& entry) {
      return !entry.second.ended && entry.first != program_.pid();
    };
    look();
    // A launcher may exit just before the ranks that it has killed.
    for (const auto deadline = Clock::now() + kSettling;
         table_.dump_is_growing() || (!outcome.succeeded() && Clock::now() < deadline &&
                                      std::ranges::any_of(table_.processes(), is_alive));) {
      wait_and_look();
    }
    collect_the_ended();
    look();  // A process that called exec may have a second ring.
    if (const auto left = std::ranges::count_if(table_.processes(), is_alive); left != 0) {
      job_.gaps.push_back(
          {"the rest of the job",
           fmt::format("the program ended while {} of its processes that use CUDA still ran", left)});
    }
    for (Watched* process : watched())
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
    save(report);
    options_.on_failure(report);
  }

  // Only GPU failures count while the launcher may yet deal with the others.
  Report report_so_far() {
    static_cast<void>(write_job(folder_, job_));
    std::vector<Report> parts = collector_.parts();
    std::erase_if(parts, [](const Report& part) { return part.findings.empty(); });
    Report report = report_job(folder_, job_, std::move(parts));
    report.command = "exec";
    return report;
  }

  void end_if_hung() {
    const std::vector<Watched*> hung = hung_processes(table_, *options_.hang_after);
    if (hung.empty()) return;
    for (Watched* process : hung)
      process->witnessed.stalled_seconds = std::chrono::duration<double>(*options_.hang_after).count();
    // The others are taken first, since a dump ends its process, and a launcher then ends them.
    std::vector<Watched*> dumping;
    for (Watched* process : watched()) {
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
         table_.dump_is_growing() ||
         (Clock::now() < deadline && !std::ranges::all_of(asked, &Watched::ended));) {
      wait_and_look();
    }
    for (Watched* process : dumping) finish(*process, std::nullopt);
    program_.end_as_hung(fmt::format("{}={}", live::kFolderVariable, live_.string()));
  }

  Executed conclude(int status) {
    const Outcome& outcome = job_.program.outcome.value();
    program_.relay_signals(true);
    keep_output(output_scan_.finish(), options_.command, job_);
    const std::vector<Report> parts = collector_.parts();
    const bool failed =
        !outcome.succeeded() && outcome.signal != SIGINT && outcome.ending != Outcome::Ending::not_started;
    const bool found = std::ranges::any_of(parts, [](const Report& part) { return !part.findings.empty(); });
    if (found || (failed && (job_.program.processes != 0 || job_.driver_wanted || job_.version_asked))) {
      NodeSurvey survey =
          survey_node({.deadline = kSurveyDeadline}, live_);  // Meanwhile, the fault's Xids arrive.
      job_.node = std::move(survey.node);
      job_.passive = std::move(survey.passive);
    }
    xid_listener_.reset();
    job_.live_folder.clear();

    Report report = report_job(folder_, job_, parts);
    report.command = "exec";
    has_evidence_ = !report.findings.empty() || (failed && !report.processes.empty());
    if (has_evidence_) {
      report.evidence.value().folder = folder_;
      std::error_code ignored;
      fs::remove_all(folder_ / job_file::kIncoming, ignored);
      Result<> written = write_job(folder_, job_);
      if (written) written = save_report(report, folder_ / job_file::kReport);
      if (!written) spdlog::error("{}", printable(written.error().message));
      for (const fs::path& file : files_in(folder_))
        fs::permissions(file, fs::perms::group_all | fs::perms::others_all, fs::perm_options::remove,
                        ignored);
    } else {
      report.evidence.value().used.clear();
    }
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
  fs::path live_;
  Job job_;
  ProcessTable table_;
  Collector collector_;
  Foreground program_;
  OutputScan output_scan_{options_.scan_output};
  Descriptor changes_{inotify_init1(IN_CLOEXEC | IN_NONBLOCK)};
  std::optional<BackgroundChild> xid_listener_;
  std::optional<Clock::time_point> news_since_;
  std::set<std::string> announced_;
  bool has_evidence_ = false;
};

}  // namespace

Result<Executed> exec_program(const ExecOptions& options) {
  const Mode mode = usable_mode(options.mode);
  if (const Result<> installed = check_recorder(mode); !installed) return installed.error();
  const Result<fs::path> output = output_path(options.output);
  if (!output) return output.error();
  const Result<fs::path> parent =
      options.evidence.empty() ? ScratchFolder::temporary_folder() : expand_pattern(options.evidence);
  if (!parent) return parent.error();
  const Result<NewJobFolder> folder = NewJobFolder::create(*parent);
  if (!folder) return Error{folder.error().message + "; name a folder that you may write with `--evidence`"};

  Result<ScratchFolder> live = ScratchFolder::create(kSharedMemory, ScratchFolder::Orphan::lasting);
  // A ring works on a disk too, though breadcrumbs do not.
  if (!live) live = ScratchFolder::create(ScratchFolder::temporary_folder(), ScratchFolder::Orphan::lasting);
  if (!live) {
    folder->remove();
    return live.error();
  }
  Watch watch(options, mode, *output, folder->path(), live->path());
  Result<Executed> executed = watch.run();
  if (!watch.has_evidence()) folder->remove();
  return executed;
}

}  // namespace gpudiag
