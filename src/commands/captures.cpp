#include "commands/captures.h"

#include <fmt/format.h>

#include <map>

#include "base/pattern.h"
#include "base/words.h"
#include "collect/node/node_survey.h"
#include "contract/reading_names.h"
#include "diagnose/health/check_table.h"
#include "diagnose/pipeline.h"

namespace gpudiag {
namespace {

// What people call such a file, before or after its host's name.
#define TOOL "(?:nvidia[-_]?(?:smi|bug[-_]report)|nvsmi|smi)(?:[-_.](?:q|x|query|xml|out|output))*"
const Pattern kUsualWords =
    "(?i)^" TOOL "(?:[-_.]+|$)|(?:[-_.]+" TOOL ")?(?:\\.(?:xml|txt|log|out|gz|xz|zst))*$";
#undef TOOL
const Pattern kNoName = "(?i)^(?:gpus?|query|out|output|capture|info|report|xml|txt|log|out|log\\.gz)?$";

std::string folder_of(const Capture& capture) { return fs::path(capture.file).parent_path().filename(); }

std::string name_in_path(const Capture& capture) { return host_named_by(capture.file); }

// Two of one second, from different places, are of two nodes whose identities were taken out.
bool are_of_one_node(const Capture& one, const Capture& other) {
  const bool are_side_by_side =
      one.file != other.file && fs::path(one.file).parent_path() == fs::path(other.file).parent_path();
  const auto same_name = [](const auto& ours, const auto& theirs) { return ours.first == theirs.first; };
  const bool are_other_queries =
      one.file == other.file && !std::ranges::equal(one.nvml.readings, other.nvml.readings, same_name);
  return have_the_same_gpus(one, other) && (one.time != other.time || are_side_by_side || are_other_queries);
}

using Naming = std::string (*)(const Capture&);

// Whether no two nodes get one name.
bool tells_apart(Naming naming, const std::vector<Capture*>& captures) {
  std::map<std::string, const Capture*> named;
  return std::ranges::all_of(captures, [&](const Capture* capture) {
    const auto [first, is_new] = named.emplace(naming(*capture), capture);
    return !first->first.empty() && (is_new || are_of_one_node(*first->second, *capture));
  });
}

// A newer report replaces an older one of its host, so two nodes under one name would hide a failure.
void name_namesakes(const std::string& name, const std::vector<Capture*>& captures) {
  const Naming by_title = [](const Capture& capture) { return capture.title; };
  const Naming by_file = [](const Capture& capture) { return capture.file; };
  for (const Naming naming : {name_in_path, by_title, folder_of, by_file}) {
    if (!tells_apart(naming, captures)) continue;
    for (Capture* capture : captures) capture->host = naming(*capture);
    return;
  }
  for (std::size_t i = 0; i < captures.size(); ++i) captures[i]->host = fmt::format("{}#{}", name, i + 1);
}

}  // namespace

std::string host_named_by(const fs::path& file) {
  std::string name = file.filename();
  kUsualWords.replace_all(name, "");
  if (kNoName.occurs_in(name)) name = file.parent_path().filename();
  return name.empty() || name == "." ? file.string() : name;
}

void name_hosts(std::span<Capture> captures) {
  std::map<std::string, std::vector<Capture*>> by_answerer;
  for (Capture& capture : captures) {
    if (capture.host.empty()) by_answerer[capture.answerer].push_back(&capture);
  }
  for (const auto& [name, answers] : by_answerer) {
    if (!tells_apart([](const Capture& capture) { return capture.answerer; }, answers)) continue;
    for (Capture* capture : answers) capture->host = capture->answerer;
  }
  std::map<std::string, std::vector<Capture*>> by_name;
  for (Capture& capture : captures) {
    if (capture.host.empty()) by_name[name_in_path(capture)].push_back(&capture);
  }
  for (const auto& [name, namesakes] : by_name) name_namesakes(name, namesakes);
}

Report check_capture(const Capture& capture, double now) {
  // Its clock may be in a zone ahead.
  CheckEvidence evidence{.time = words::utc(std::min(capture.time.value_or(now), now)),
                         .is_capture = true,
                         .capture_gap = capture.gap,
                         .capture_lacks_numbers = capture.lacks_numbers};
  for (const CheckKind& kind : all_checks()) {
    if (kind.level == Level::passive) evidence.plan.checks.emplace_back(kind.name);
  }
  const char* without_xids = capture.is_beside_a_log ? "the kernel's lines in this file are read as a log"
                                                     : "the capture does not hold it";
  evidence.survey = {
      .node = {.host = capture.host,
               .driver = Driver{Readings(capture.nvml).text(reading::kDriverVersion), capture.cuda}},
      .probe = {.exit_status = 0},
      .passive = PassiveEvidence{.nvml = capture.nvml, .kernel_log = {without_xids}}};
  add_unlisted_gpus(evidence.survey);
  Report report = diagnose({.check = std::move(evidence)});
  report.evidence = {.used = {capture.file}};
  return report;
}

}  // namespace gpudiag
