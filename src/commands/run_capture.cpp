#include "commands/run_capture.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "base/installation.h"
#include "base/scratch_folder.h"
#include "base/words.h"
#include "collect/node/node_survey.h"
#include "collect/preparation.h"
#include "collect/sanitizer.h"
#include "collect/watch/observed_run.h"
#include "diagnose/health/load_rules.h"
#include "diagnose/health/node_rules.h"
#include "diagnose/pipeline.h"
#include "model/capture_folder.h"
#include "model/launch_progress.h"
#include "read/stored/process_folder.h"
#include "read/stored/sanitizer_log.h"

namespace gpudiag {
namespace {

// A new process has another layout of its addresses, so what was taken in one is most likely free in the
// next.
constexpr int kTriesForAddresses = 4;

// A dump names the thread, and takes about 40 microseconds for each thread that is running.
bool dumps_quickly(const LaunchCapture& capture) {
  constexpr double kMostThreads = 50'000;
  double threads = 1;
  for (std::size_t axis = 0; axis < 3; ++axis)
    threads *= 1.0 * capture.grid.at(axis) * capture.block.at(axis);
  return threads <= kMostThreads;
}

std::vector<Gpu> choose_gpus(const RunOptions& options, RelaunchEvidence& evidence) {
  const Node& node = evidence.survey.node;
  if (options.device != kEveryDevice)
    return node_obstacle(evidence.survey) ? std::vector<Gpu>() : std::vector{*node.selected_gpu()};
  std::vector<Gpu> idle;
  for (const GpuLoad& load : plan_loads({.survey = evidence.survey}, true)) {
    const std::string why =
        load.shared ? "it is in use; name it with `--device` to use it all the same" : load.skipped;
    if (why.empty()) idle.push_back(node.gpus.at(static_cast<std::size_t>(load.gpu)));
    if (!why.empty()) evidence.gpus_passed_over.push_back({fmt::format("GPU {}", load.gpu), why, true});
  }
  if (idle.empty() && !node.gpus.empty()) evidence.obstacle = "no GPU is idle and ready for work";
  return idle;
}

class CaptureRunner {
 public:
  CaptureRunner(const fs::path& capture, const RunOptions& options, fs::path folder,
                RelaunchEvidence& evidence)
      : capture_(fs::absolute(capture)), options_(options), folder_(std::move(folder)), evidence_(evidence) {}

  Result<> run_on(const Gpu& gpu) {
    for (int time = 1; time <= options_.repeat && !InterruptionScope::interrupted() && !is_stuck_; ++time) {
      options_.on_progress(fmt::format("GPU {}: launch {} of {}", gpu.index, time, options_.repeat));
      const fs::path folder = folder_ / fmt::format("gpu-{}-launch-{}", gpu.index, time);
      const Result<Outcome> outcome = launch_once(gpu, folder);
      if (!outcome) return outcome.error();
      if (InterruptionScope::interrupted()) break;
      evidence_.launches.push_back({gpu.index, read_process_folder(folder)});
      if (options_.sanitize) evidence_.launches.back().sanitizer = read_sanitizer_log(folder / kSanitizerLog);
      std::error_code ignored;
      if (options_.evidence.empty()) fs::remove_all(folder, ignored);
      is_stuck_ = outcome->abandoned_pid.has_value();  // More processes would only pile up on the driver.
      if (outcome->exit_status >= relaunch::kCannotLaunch || outcome->ending == Outcome::Ending::timed_out)
        break;
    }
    return {};
  }

 private:
  Result<Outcome> launch_once(const Gpu& gpu, const fs::path& folder) {
    const ObservedChild program{
        .child = {.command = {installation::relauncher(), capture_},
                  .environment = case_environment(evidence_.survey.node, gpu),
                  .deadline = options_.timeout},
        .mode = !gpu.mps && dumps_quickly(evidence_.capture) ? Mode::dump : Mode::trace,
        .folder = folder,
        .sanitize = options_.sanitize};
    for (int tries = 1;; ++tries) {
      const Result<std::vector<Outcome>> outcomes = run_observed_all({program});
      if (!outcomes) return outcomes.error();
      if (outcomes->at(0).exit_status != relaunch::kAddressesTaken || tries == kTriesForAddresses)
        return outcomes->at(0);
      std::error_code ignored;
      fs::remove_all(folder, ignored);
    }
  }

  fs::path capture_;
  const RunOptions& options_;
  fs::path folder_;
  RelaunchEvidence& evidence_;
  bool is_stuck_ = false;
};

// Whatever the node is like.
std::string why_not_alone(const LaunchCapture& capture, const RunOptions& options) {
  if (needs_other_ranks(capture.kernel))
    return "it is a collective's, and would wait for ever for the other ranks";
  const Result<std::string> sanitizer = options.sanitize ? find_sanitizer() : std::string();
  return sanitizer ? "" : sanitizer.error().message;
}

}  // namespace

Result<Report> run_capture(const fs::path& folder, const RunOptions& options) {
  Result<LaunchCapture> capture = read_capture(folder);
  if (!capture) return capture.error();
  const Result<std::optional<Finding>> recorded = check_capture(folder, *capture);
  if (!recorded) return recorded.error();
  RelaunchEvidence evidence{.name = folder,
                            .time = words::utc(words::unix_seconds()),
                            .capture = std::move(*capture),
                            .recorded = *recorded,
                            .sanitizer = options.sanitize ? sanitizer_tool(*options.sanitize) : "",
                            .tries_every_gpu = options.device == kEveryDevice};
  evidence.obstacle = why_not_alone(evidence.capture, options);
  if (!evidence.obstacle.empty()) return diagnose({.relaunch = std::move(evidence)});

  const InterruptionScope interruptions;
  const Result<ScratchFolder> scratch = ScratchFolder::create();
  if (!scratch) return scratch.error();
  const fs::path kept = options.evidence.empty() ? scratch->path() / "evidence" : options.evidence;
  if (const Result<> ready = prepare_evidence_folder(kept); !ready) return ready.error();
  options.on_progress("starting CUDA");
  evidence.survey = survey_node({options.device == kEveryDevice ? "none" : options.device, options.timeout},
                                scratch->path());
  options.on_progress("");
  const std::vector<Gpu> gpus = choose_gpus(options, evidence);
  if (!gpus.empty()) {
    spdlog::warn("running the GPU code of whoever made this capture{}",
                 evidence.recorded ? "; its fault writes an Xid to the kernel log" : "");
  }
  CaptureRunner runner(folder, options, kept, evidence);
  for (const Gpu& gpu : gpus) {
    if (const Result<> ran = runner.run_on(gpu); !ran) return ran.error();
  }
  options.on_progress("");
  evidence.was_stopped = InterruptionScope::interrupted();
  Report report = diagnose({.relaunch = std::move(evidence)});
  report.command = "run";
  const Result<> saved = write_file(kept / kRelaunchReport, render_json(report), Readers::owner_only);
  if (!saved) spdlog::error("{}", printable(saved.error().message));
  return report;
}

}  // namespace gpudiag
