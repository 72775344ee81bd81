#include "diagnose/capture/relaunch_stage.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/words.h"
#include "diagnose/capture/relaunch_results.h"
#include "diagnose/health/node_rules.h"
#include "diagnose/health/passive_signs.h"
#include "diagnose/process/launch_facts.h"
#include "diagnose/verdict.h"
#include "knowledge/codes.h"
#include "read/symbols/signature.h"

namespace gpudiag {
namespace {

// With fewer, a race would often single a GPU out by chance.
constexpr std::size_t kLeastTimesToBlameAGpu = 3;
constexpr double kMostChanceToBlameAGpu = 0.001;

// That all of a race's failures fall on one GPU, which had `own` of the launches.
double chance_of_a_lone_gpu(std::size_t failures, std::size_t own, std::size_t all) {
  double chance = 1;
  for (std::size_t i = 0; i < failures; ++i)
    chance *= static_cast<double>(own - i) / static_cast<double>(all - i);
  return chance;
}

std::string times_text(std::size_t some, std::size_t all) {
  return all == 1 ? "" : fmt::format(" in {} of {} launches", words::number(some), words::number(all));
}

std::string whereabouts_of(const Finding& finding) {
  std::string text = has_line(finding.source) ? ", at " + own_place(finding.source) : "";
  if (const std::optional<Thread>& thread = finding.thread; thread && thread->index)
    text += fmt::format(", block {}, thread {}", words::dim(thread->block), words::dim(*thread->index));
  return text;
}

class RelaunchComparer {
 public:
  RelaunchComparer(const RelaunchEvidence& evidence, Diagnosis& diagnosis)
      : evidence_(evidence),
        diagnosis_(diagnosis),
        kernel_(fmt::format("kernel `{}`", bare_name(demangle(evidence.capture.kernel)))),
        gpus_(results_by_gpu(evidence)) {}

  void compare() {
    Report& report = diagnosis_.report;
    report.time = evidence_.time;
    report.node = evidence_.survey.node;
    EvidenceSummary& files = report.evidence.emplace(EvidenceSummary{.missing = evidence_.gpus_passed_over});
    for (const Gap& gap : evidence_.capture.left_out)
      files.missing.push_back({"from the capture, " + gap.what, gap.why});
    CaseResult result{
        .name = evidence_.name,
        .summary = fmt::format("a launch of {}, with its memory from {}", kernel_,
                               evidence_.capture.is_from_the_fault ? "the fault" : "just before it")};
    for (const GpuResults& gpu : gpus_) {
      result.steps.push_back(step_of(gpu));
      result.seconds = result.seconds.value_or(0) + gpu.seconds;
    }
    const auto unanswered =
        std::ranges::find_if(gpus_, [](const GpuResults& gpu) { return gpu.no_answer.has_value(); });
    if (evidence_.was_stopped) {
      claim({.code = code::kIncomplete,
             .message = fmt::format("the run was stopped after {} had been launched {}", kernel_,
                                    words::counted(total(&GpuResults::times), "time"))});
    } else if (gpus_.empty()) {
      refuse(evidence_.obstacle);
    } else if (unanswered != gpus_.end() && unanswered->was_refused) {
      refuse(unanswered->no_answer.value_or(""));
    } else if (unanswered != gpus_.end()) {
      claim({.code = code::kIncomplete,
             .message = fmt::format("the launch of {} gave no answer: {}", kernel_,
                                    unanswered->no_answer.value_or(""))});
    }
    const bool is_to_fail = should_fail();
    std::erase_if(gpus_, [](const GpuResults& gpu) { return gpu.times == 0; });
    if (!gpus_.empty()) is_to_fail ? judge_failure(result) : judge_results();
    mark_the_blamed_gpu(result.steps);
    add_claims();
    for (const Claim& claim : diagnosis_.claims) {
      if (precedence_of(claim.status) < precedence_of(result.status)) result.status = claim.status;
    }
    report.cases.push_back(std::move(result));
  }

 private:
  // What the sanitizer reports is the answer by itself.
  [[nodiscard]] bool should_fail() const {
    const auto is_clean = [](const GpuResults& gpu) { return gpu.failed() == 0 && !gpu.no_answer; };
    return evidence_.recorded && (evidence_.sanitizer.empty() || std::ranges::all_of(gpus_, is_clean));
  }

  static std::string step_name(const GpuResults& gpu) { return fmt::format("GPU {}", gpu.gpu.index); }

  // Otherwise the card to take out of service would be the one that passes, for failing as recorded.
  void mark_the_blamed_gpu(std::vector<Step>& steps) const {
    for (Step& step : steps) {
      if (!blamed_.empty() && step.status != Status::unknown)
        step.status = step.name == blamed_ ? Status::fail : Status::pass;
    }
  }

  void add_claims() {
    std::vector<std::string> used;
    used.reserve(gpus_.size());
    for (const GpuResults& gpu : gpus_) used.push_back(gpu.gpu.uuid);
    PassiveResults passive = add_passive_signs(evidence_.survey, used, findings_);
    diagnosis_.report.checks = std::move(passive.checks);
    std::ranges::move(passive.warnings, std::back_inserter(findings_));
    for (Finding& finding : findings_) diagnosis_.claims.push_back(claim_of(std::move(finding)));
  }

  [[nodiscard]] Step step_of(const GpuResults& gpu) const {
    const std::string name = step_name(gpu);
    if (gpu.times == 0) return {name, Status::unknown, gpu.no_answer.value_or("")};
    if (!gpu.other_failures.empty()) {
      const Finding& other = gpu.other_failures[0];
      return {name, Status::fail,
              fmt::format("it failed with `{}`{}{}", other.code,
                          times_text(gpu.failed() - gpu.as_recorded, gpu.times), whereabouts_of(other))};
    }
    if (gpu.same_failure) {
      return {name, gpu.clean == 0 ? Status::pass : Status::fail,
              fmt::format("`{}` came back{}{}", gpu.same_failure->code,
                          times_text(gpu.as_recorded, gpu.times), whereabouts_of(*gpu.same_failure))};
    }
    const std::string results = gpu.results.size() == 1
                                    ? ", and gave the same results each time"
                                    : ", and gave " + words::counted(gpu.results.size(), "different result");
    return {
        name, should_fail() ? Status::fail : Status::pass,
        fmt::format("nothing failed{}{}", times_text(gpu.times, gpu.times), gpu.times > 1 ? results : "")};
  }

  void claim(Finding finding, const GpuResults* gpu = nullptr) {
    finding.host = evidence_.survey.node.host;
    if (gpu != nullptr) finding.gpu = gpu->gpu.uuid;
    findings_.push_back(std::move(finding));
  }

  void refuse(const std::string& why) {
    if (std::optional<Finding> obstacle = why.empty() ? node_obstacle(evidence_.survey) : std::nullopt) {
      obstacle->inconclusive = true;
      claim(std::move(*obstacle));
    } else {
      claim({.code = code::kIncomplete,
             .message = fmt::format("{} could not be launched again: {}", kernel_, why)});
    }
  }

  // The one GPU for which `is_odd` holds, where others of its model were tried often enough too.
  [[nodiscard]] const GpuResults* lone_gpu(const auto& is_odd, std::ptrdiff_t least_others) const {
    const auto odd = std::ranges::find_if(gpus_, is_odd);
    if (std::ranges::count_if(gpus_, is_odd) != 1) return nullptr;
    const auto is_a_witness = [&](const GpuResults& gpu) {
      return gpu.gpu.name == odd->gpu.name && gpu.times >= kLeastTimesToBlameAGpu && !is_odd(gpu);
    };
    return std::ranges::count_if(gpus_, is_a_witness) >= least_others ? &*odd : nullptr;
  }

  void blame_the_gpu(const GpuResults& gpu, const std::string& deed) {
    blamed_ = step_name(gpu);
    claim({.code = code::kSuspectGpu,
           .blame = Blame::hardware,
           .confidence = Confidence::likely,
           .message =
               fmt::format("{} {} on GPU {} alone, which points to that card", kernel_, deed, gpu.gpu.index),
           .help = {"take that GPU out of service, run `gpudiag check --level deep`, and send both reports "
                    "to its vendor"}},
          &gpu);
  }

  // Returns whether it did. A failure that came only at times may be a race, and so may one that was recorded
  // on another GPU.
  bool blame_a_lone_failing_gpu() {
    const GpuResults* odd = lone_gpu([](const GpuResults& gpu) { return gpu.failed() != 0; }, 1);
    if (odd == nullptr || odd->failed() < kLeastTimesToBlameAGpu) return false;
    const std::string first_gpu = evidence_.recorded ? evidence_.recorded->gpu : "";
    if (!first_gpu.empty() && first_gpu != odd->gpu.uuid) return false;
    if (odd->clean != 0 &&
        chance_of_a_lone_gpu(odd->failed(), odd->times, total(&GpuResults::times)) > kMostChanceToBlameAGpu)
      return false;
    blame_the_gpu(*odd, "fails");
    return true;
  }

  void claim_other_failures() {
    const auto failing =
        std::ranges::find_if(gpus_, [](const GpuResults& gpu) { return !gpu.other_failures.empty(); });
    if (failing == gpus_.end()) return;
    for (Finding finding : failing->other_failures) {
      if (!evidence_.capture.left_out.empty()) {
        finding.confidence = std::max(finding.confidence, Confidence::likely);
        finding.notes.emplace_back("some of the launch's memory is not in the capture, which may be why");
      }
      claim(std::move(finding), &*failing);
    }
  }

  [[nodiscard]] std::size_t total(std::size_t GpuResults::* count) const {
    std::size_t sum = 0;
    for (const GpuResults& gpu : gpus_) sum += gpu.*count;
    return sum;
  }

  [[nodiscard]] std::string whose_problem() const {
    if (gpus_.size() > 1)
      return fmt::format("it does so on each of {} GPUs, so it is the program's", gpus_.size());
    return evidence_.tries_every_gpu ? "one GPU alone cannot show that it is not the card's"
                                     : "to rule out this one GPU, try others with `--device all`";
  }

  [[nodiscard]] Finding stayed_away(const Finding& recorded, std::size_t again, std::size_t times) const {
    const std::string how = again == 0 ? "did not come back" : "came back only" + times_text(again, times);
    const bool failed_otherwise = total(&GpuResults::clean) + again != times;
    Finding finding{
        .code = code::kCaseFailed,
        .message = fmt::format("the recorded `{}` of {} {}{}", recorded.code, kernel_, how,
                               failed_otherwise ? "; it failed in another way, or at another line" : ""),
        .notes = {"that does not clear the kernel: it may race, it may depend on state that was not "
                  "captured, or the GPU that it first ran on may be at fault"}};
    if (!evidence_.capture.left_out.empty())
      finding.notes.emplace(finding.notes.begin(),
                            "some of its memory is not in the capture, which may well be why");
    if (!evidence_.tries_every_gpu) finding.help.emplace_back("try `--repeat 20 --device all`");
    if (evidence_.sanitizer.empty()) finding.help.emplace_back("to look for a race, try `--sanitize race`");
    if (evidence_.capture.is_from_the_fault)
      finding.help.emplace_back(
          "if the kernel overwrites its own input, capture it before it runs, with `--capture-kernel`");
    return finding;
  }

  void judge_failure(CaseResult& result) {
    const Finding& recorded = evidence_.recorded.value();
    const std::size_t times = total(&GpuResults::times);
    const std::size_t again = total(&GpuResults::as_recorded);
    if (again != 0) result.findings = {recorded};
    if (again == times) {
      const bool is_loose = is_matched_by_its_error_alone(recorded, gpus_[0].same_failure.value());
      diagnosis_.assurance =
          fmt::format("the recorded `{}` came back{}{}; {}", recorded.code, times_text(again, times),
                      is_loose ? ", going by its error alone" : "", whose_problem());
      return;
    }
    if (blame_a_lone_failing_gpu()) return;
    claim_other_failures();
    const auto first_of_the_programs = std::ranges::find_if(
        findings_, [](const Finding& finding) { return finding.blame != Blame::hardware; });
    Finding finding = stayed_away(recorded, again, times);
    finding.host = evidence_.survey.node.host;
    findings_.insert(first_of_the_programs, std::move(finding));
  }

  void judge_results() {
    const char* left_out =
        evidence_.capture.left_out.empty() ? "" : "; some of its memory is not in the capture";
    if (!evidence_.sanitizer.empty() || !blame_a_lone_failing_gpu()) claim_other_failures();
    if (!evidence_.sanitizer.empty()) {
      diagnosis_.assurance = fmt::format(
          "compute-sanitizer's {} reported no error in this launch{}{}", evidence_.sanitizer, left_out,
          evidence_.sanitizer == "memcheck" ? "; here it sees only accesses that leave the mapped pages, and "
                                              "`exec --sanitize memory` is exact"
                                            : "; its other tools were not run");
      return;
    }
    diagnosis_.assurance = fmt::format(
        "{} ran without a fault, and none was recorded for it{}; whether its results are right is not known",
        kernel_, left_out);
    if (total(&GpuResults::clean) == total(&GpuResults::times)) compare_results();
  }

  void compare_results() {
    const auto likes_of = [&](const GpuResults& gpu) {
      return std::ranges::count_if(gpus_, [&](const GpuResults& other) {
        return other.gpu.name == gpu.gpu.name && other.results == gpu.results;
      });
    };
    // Two that agree on every repeat show that the kernel's results do not vary by themselves.
    const auto is_alone = [&](const GpuResults& gpu) { return gpu.results.size() > 1 || likes_of(gpu) == 1; };
    if (const GpuResults* odd = lone_gpu(is_alone, 2)) {
      blame_the_gpu(*odd, "gives other results");
      return;
    }
    const auto differs = [&](const GpuResults& gpu) {
      const auto first_of_its_model =
          std::ranges::find(gpus_, gpu.gpu.name, [](const GpuResults& each) { return each.gpu.name; });
      return gpu.results.size() > 1 || gpu.results != first_of_its_model->results;
    };
    if (std::ranges::none_of(gpus_, differs)) return;
    claim(
        {.code = code::kWrongResult,
         .message = kernel_ + " does not give the same results each time",
         .warning = true,
         .notes = {"floating-point atomics do that rightly; otherwise it is a race, or a GPU is at fault"},
         .help = {"try `--sanitize race`; three GPUs of one model and `--repeat 3` can single a card out"}});
  }

  const RelaunchEvidence& evidence_;
  Diagnosis& diagnosis_;
  std::string kernel_;
  std::vector<GpuResults> gpus_;
  std::vector<Finding> findings_;
  std::string blamed_;  // The name of that GPU's step.
};

}  // namespace

void compare_relaunches(const Evidence& evidence, Diagnosis& diagnosis) {
  if (evidence.relaunch) RelaunchComparer(*evidence.relaunch, diagnosis).compare();
}

}  // namespace gpudiag
