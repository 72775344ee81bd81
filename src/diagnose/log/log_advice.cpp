#include "diagnose/log/log_advice.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/words.h"
#include "diagnose/log/memory_sums.h"
#include "knowledge/applications.h"
#include "knowledge/decoding.h"
#include "knowledge/known_asserts.h"

namespace gpudiag {
namespace {

constexpr int kInvalidDevice = 101;
const Pattern kAtShutdown = "destroy_process_group|ProcessGroup abort|_shutdown_backend";
const Pattern kArchitectureName = R"(sm_\d+|\d+\.\d)";

void read_memory(const Incident& incident, const LogFacts& facts, Finding& finding) {
  const std::optional<LoggedShortage> shortage = judge_memory(facts);
  if (shortage) {
    finding.cause = shortage->cause;
    finding.blame = shortage->blame;
    finding.message += (shortage->cause.empty() ? ", " : ": ") + shortage->reason;
    finding.help = {shortage->help};
    if (!shortage->sums.empty()) finding.notes.push_back(shortage->sums);
    if (shortage->cause != "full" && shortage->cause != "capped")
      finding.confidence = std::max(finding.confidence, Confidence::likely);
  }
  const Application* application = find_application(incident.event.course->application);
  const bool has_only_general_help = shortage ? shortage->cause == "full" : incident.event.help.empty();
  if (application != nullptr && has_only_general_help) finding.help = {std::string(application->memory_help)};
}

// PyTorch lists the GPUs that it was built for.
void read_architectures(const LogFacts& facts, Finding& finding) {
  const int gpu = architecture_in(facts.value("capability"));
  const std::string list = facts.value("built_for");
  std::set<int> built;
  for (auto name = kArchitectureName.find(list); name; name = kArchitectureName.find(list, name->end))
    built.insert(architecture_in(list.substr(name->begin, name->end - name->begin)));
  if (gpu == 0) return;
  if (!built.empty())
    finding.notes.push_back(fmt::format("the GPU is sm_{}, and this PyTorch was built for sm_{} to sm_{}",
                                        gpu, *built.begin(), *built.rbegin()));
  const bool is_too_old = !built.empty() && gpu < *built.begin();
  finding.help = {
      is_too_old
          ? fmt::format("this GPU is older than the build: install an older PyTorch, or one for an older "
                        "CUDA; sm_{} is known to {}",
                        gpu, toolkits_for(gpu))
          : fmt::format("install a PyTorch that was built for sm_{}, which takes {}", gpu,
                        toolkits_for(gpu))};
}

// Each node numbers its GPUs from 0.
void read_ranks_without_a_gpu(const Incident& incident, Finding& finding) {
  std::set<int> ranks = incident.event.ranks;
  for (const LogEvent& effect : incident.effects) {
    if (effect.error == kInvalidDevice) ranks.insert(effect.ranks.begin(), effect.ranks.end());
  }
  finding.message = "the program asked for a GPU that it cannot see (invalid device ordinal)";
  if (ranks.empty() || *ranks.begin() == 0) {
    finding.help = {
        "compare the GPU's number with `nvidia-smi -L`; under CUDA_VISIBLE_DEVICES the visible ones count "
        "from 0"};
    return;
  }
  const int first = *ranks.begin();
  if (ranks.size() > 1) finding.blame = Blame::application;
  finding.confidence = std::max(finding.confidence, Confidence::likely);
  finding.notes.push_back(
      fmt::format("only {} {} got it, as if a node had {} and each rank took the GPU of its global rank",
                  ranks.size() > 1 ? "ranks" : "rank", words::ranges(ranks),
                  words::counted(static_cast<std::uint64_t>(first), "GPU")));
  finding.help = {
      "choose the GPU by the local rank (`LOCAL_RANK`), and give `init_process_group` that `device_id`",
      "on one node, start no more ranks than it has GPUs"};
}

void read_fields_of_nccl(const Incident& incident, const LogFacts& facts, Finding& finding) {
  std::string last_error = facts.value("last_error");
  std::string warned;
  std::set<std::string> transfers;
  for (const LogEvent& effect : incident.effects) {
    if (last_error.empty()) last_error = effect.facts.value("last_error");
    if (warned.empty()) warned = effect.facts.value("warned");
    if (effect.facts.values.contains("status") && transfers.size() < 2) transfers.insert(effect.message);
  }
  if (!last_error.empty() && code::is_among(finding.code, {code::kCommunicationError, code::kCallFailed}))
    finding.message += fmt::format(": `{}`", last_error);
  if (last_error.empty() && !warned.empty() && incident.event.role == Role::symptom)
    finding.notes.push_back(fmt::format("NCCL's own warning, `{}`, may say why", warned));
  transfers.erase(incident.event.message);
  if (code::is_wait(finding.code))
    finding.notes.insert(finding.notes.end(), transfers.begin(), transfers.end());
}

}  // namespace

void add_readings(const Incident& incident, const LogFacts& facts, Finding& finding) {
  const PlacedEvent& event = incident.event;
  if (!facts.headline.empty()) return;
  if (code::kOutOfMemory == event.code) read_memory(incident, facts, finding);
  if (code::kNoKernelImage == event.code && event.error && !event.traceback.empty()) {
    finding.help = {
        "install a build of the framework, or of the extension that raised it, for this GPU; for PyTorch "
        "compare "
        "`torch.cuda.get_device_capability()` with `torch.cuda.get_arch_list()`"};
  }
  if (code::kNoKernelImage == event.code) read_architectures(facts, finding);
  if (event.error == kInvalidDevice) read_ranks_without_a_gpu(incident, finding);
  if (const std::optional<AssertMeaning> known = meaning_of_assert(facts.condition)) {
    finding.message += ": " + known->meaning;
    finding.help.at(0) = known->help;
  }
  read_fields_of_nccl(incident, facts, finding);

  const auto is_in_shutdown = [](const LogEvent& each) {
    return kAtShutdown.occurs_in(each.quote.text) ||
           std::ranges::any_of(each.traceback, [](const SourceFrame& frame) {
             return kAtShutdown.occurs_in(frame.function);
           });
  };
  if (is_in_shutdown(event) && !code::is_kernel_fault(event.code))
    finding.notes.emplace_back(
        "it was raised as the job shut down, in `destroy_process_group`, so the work may be done");
}

void drop_advice_taken(const JobCourse& course, Finding& finding) {
  for (std::string& help : finding.help) {
    std::vector<std::string_view> clauses = words::split(help, ';');
    std::erase_if(clauses, [&](std::string_view clause) {
      return std::ranges::any_of(course.settings,
                                 [&](const std::string& on) { return clause.find(on) != clause.npos; });
    });
    const std::string rest = fmt::to_string(fmt::join(clauses, ";"));
    help = rest.substr(rest.starts_with(' ') ? 1 : 0);
  }
  std::erase(finding.help, "");
}

}  // namespace gpudiag
