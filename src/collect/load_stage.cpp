#include "collect/load_stage.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/installation.h"
#include "base/words.h"
#include "collect/child/supervisor.h"
#include "collect/node/node_survey.h"
#include "collect/preparation.h"
#include "collect/watch/observed_run.h"
#include "contract/reading_names.h"
#include "knowledge/case_table.h"
#include "read/stored/heard_xids.h"
#include "read/stored/process_folder.h"

namespace gpudiag {
namespace {

class LoadStage {
 public:
  LoadStage(const CheckOptions& options, const LoadRules& rules, const fs::path& scratch,
            CheckEvidence& evidence)
      : options_(options),
        rules_(rules),
        scratch_(scratch),
        evidence_(evidence),
        node_(evidence.survey.node) {}

  void run() {
    for (GpuLoad& load : evidence_.loads) {
      if (load.skipped.empty()) loaded_.push_back(&load);
    }
    if (!loaded_.empty()) load_each();
    const bool copies =
        !planned({"peer-copies", "peer-pairs"}).empty() &&
        std::ranges::count_if(loaded_, [&](const GpuLoad* load) { return !gpu_of(*load).mig; }) > 1;
    if (!may_go_on() || !(copies || evidence_.plan.has("cases"))) return;

    // These processes come and go, which the first watch would take for other users.
    const std::vector<Child> watchers = watchers_of("later");
    const std::vector<Outcome> outcomes = supervise_during(watchers, [&] {
      if (copies) copy_between();
      for (const Case& each : all_cases()) {
        if (evidence_.plan.has("cases") && may_go_on() && each.why_of_no_use_on(node_).empty())
          run_case(each);
      }
    });
    if (!watchers.empty()) evidence_.later_watch = take_watch(watchers, outcomes.back());
  }

 private:
  [[nodiscard]] const Gpu& gpu_of(const GpuLoad& load) const {
    return node_.gpus.at(static_cast<std::size_t>(load.gpu));
  }

  // A hang is to cost one deadline, and no more processes.
  [[nodiscard]] bool may_go_on() const {
    return !loaded_.empty() && !hung_ && !InterruptionScope::interrupted();
  }

  void note_hangs(const std::vector<Outcome>& outcomes) {
    hung_ |= std::ranges::any_of(
        outcomes, [](const Outcome& o) { return o.abandoned_pid || o.ending == Outcome::Ending::timed_out; });
  }

  std::vector<Outcome> run_all(const std::vector<Child>& children) {
    std::vector<Outcome> outcomes = supervise_all(children);
    note_hangs(outcomes);
    return outcomes;
  }

  [[nodiscard]] Child child(std::vector<std::string> command, const std::string& name) const {
    return {.command = std::move(command),
            .output_file = scratch_ / name,
            .error_file = "/dev/null",
            .deadline = options_.timeout,
            .grace = std::chrono::seconds(1)};
  }

  [[nodiscard]] Child probe(const GpuLoad& load, const std::string& name) const {
    Child made = child({installation::load_probe(), scratch_ / "turn",
                        fmt::format("{}", std::chrono::duration<double>(options_.duration).count()),
                        options_.load_busy ? "shared" : "idle"},
                       name);
    made.environment = case_environment(node_, gpu_of(load));
    made.environment["CUDA_INJECTION64_PATH"] = std::nullopt;
    return made;
  }

  [[nodiscard]] std::vector<std::string> planned(std::vector<std::string> checks) const {
    std::erase_if(checks, [&](const std::string& check) { return !evidence_.plan.has(check); });
    return checks;
  }

  // The listener for Xids, and then NVML's probe. None after a hang in NVML, which another would only join.
  [[nodiscard]] std::vector<Child> watchers_of(const std::string& stage) const {
    std::set<int> indices;
    for (const GpuLoad* load : loaded_) {
      if (const std::optional<int> index = gpu_of(*load).nvml_index) indices.insert(*index);
    }
    if (indices.empty() || !evidence_.survey.passive.value().nvml.outcome.succeeded()) return {};
    std::vector watchers = {child({installation::xid_listener()}, stage + "-xids"),
                            child({installation::nvml_probe()}, stage + "-watch")};
    for (const int index : indices) watchers[1].command.push_back(std::to_string(index));
    for (Child& watcher : watchers) watcher.companion = true;
    return watchers;
  }

  ProbeRun take_watch(const std::vector<Child>& watchers, const Outcome& of_nvml) {
    std::ranges::move(read_xids(watchers[0].output_file).xids, std::back_inserter(evidence_.xids));
    return read_probe_run(of_nvml, watchers[1].output_file);
  }

  void load_each() {
    std::vector<Child> children;
    for (const GpuLoad* load : loaded_) {
      Child& own = children.emplace_back(probe(*load, fmt::format("load-{}", load->gpu)));
      for (const std::string& check : planned({"compute", "memory", "memory-bandwidth", "host-bandwidth",
                                               "tensor-fp16", "tensor-bf16", "memory-full", "stress"})) {
        if (!load->shared || check != "memory-full") own.command.push_back(check);
      }
      if (evidence_.plan.has("stress")) own.deadline += options_.duration;
    }
    const std::vector<Child> watchers = watchers_of("first");
    children.insert(children.end(), watchers.begin(), watchers.end());
    options_.on_progress(
        "loading " + words::counted(loaded_.size(), "GPU") +
        (evidence_.plan.has("stress") ? fmt::format(" for {} s", options_.duration.count() / 1000) : ""));
    const std::vector<Outcome> outcomes = run_all(children);
    for (std::size_t i = 0; i < loaded_.size(); ++i)
      loaded_[i]->run = read_probe_run(outcomes[i], children[i].output_file);
    if (!watchers.empty()) evidence_.watch = take_watch(watchers, outcomes.back());
    std::erase_if(loaded_, [](const GpuLoad* load) {
      return Readings(load->run).text(reading::kStep) != reading::kDone;
    });
  }

  void copy_between() {
    std::vector<int> ring;
    std::vector<std::string> visible;
    for (const GpuLoad* load : loaded_) {
      if (gpu_of(*load).mig) continue;
      ring.push_back(load->gpu);
      visible.push_back(visible_devices_for(node_, gpu_of(*load)));
    }
    options_.on_progress("copying between GPUs");
    Child copies = probe(*loaded_[0], "peers");
    std::ranges::move(planned({"peer-copies", "peer-pairs"}), std::back_inserter(copies.command));
    copies.environment["CUDA_VISIBLE_DEVICES"] = fmt::to_string(fmt::join(visible, ","));
    evidence_.ring = ring;
    evidence_.peers = read_probe_run(run_all({copies}).at(0), copies.output_file);
  }

  void run_case(const Case& each) {
    options_.on_progress("the case " + each.name);
    std::vector<ObservedChild> programs;
    for (const GpuLoad* load : loaded_) {
      const std::string name = fmt::format("{}-{}", each.name, load->gpu);
      Child own = child({installation::case_program(each.name), "fixed"}, name);
      own.environment = case_environment(node_, gpu_of(*load));
      programs.push_back({std::move(own), Mode::trace, scratch_ / name});
    }
    const Result<std::vector<Outcome>> outcomes = run_observed_all(programs);
    if (!outcomes) return;
    note_hangs(*outcomes);
    for (std::size_t i = 0; i < loaded_.size(); ++i) {
      if (const auto problem = rules_.problem_of_case(read_process_folder(programs[i].folder)))
        loaded_[i]->cases[each.name] = *problem;
    }
  }

  const CheckOptions& options_;
  const LoadRules& rules_;
  const fs::path& scratch_;
  CheckEvidence& evidence_;
  const Node& node_;
  std::vector<GpuLoad*> loaded_;  // Those that are still fit for more.
  bool hung_ = false;
};

}  // namespace

void run_load(const CheckOptions& options, const LoadRules& rules, const fs::path& scratch,
              CheckEvidence& evidence) {
  LoadStage(options, rules, scratch, evidence).run();
}

}  // namespace gpudiag
