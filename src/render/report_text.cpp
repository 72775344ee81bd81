#include <fmt/ranges.h>
#include <algorithm>
#include <span>

#include "base/enum_names.h"
#include "base/words.h"
#include "gpudiag/report.h"
#include "render/finding_text.h"
#include "render/tables.h"
#include "render/users_terms.h"

namespace gpudiag {
namespace {

constexpr std::size_t kMostCasesInFull = 4;
constexpr std::size_t kMostGapsShown = 6;
constexpr std::size_t kMostFindingsShown = 20;

Ink ink_for(Status status) {
  if (status == Status::pass) return Ink::green;
  return status == Status::fail ? Ink::red : Ink::yellow;
}

template <typename Entries>
std::size_t widest_name(const Entries& entries) {
  std::size_t width = 0;
  for (const auto& entry : entries) width = std::max(width, entry.name.size());
  return std::min<std::size_t>(width, 40);
}

void put_catalog(Page& page, const Catalog& catalog) {
  page.put(Ink::bold, "cases")
      .line(", for `gpudiag run` (* raises a GPU fault, which writes an Xid to the kernel log):");
  for (const CatalogEntry& entry : catalog.cases) {
    page.line("  {:<{}} {} {}", entry.name, widest_name(catalog.cases), entry.raises_xid ? '*' : ' ',
              entry.summary);
  }
  page.gap();
  page.put(Ink::bold, "checks").line(", for `gpudiag check`:");
  for (const CatalogEntry& entry : catalog.checks)
    page.line("  {:<{}}  {}", entry.name, widest_name(catalog.checks), entry.summary);
  page.gap();
  page.put(Ink::bold, "finding codes").line(":");
  for (const CatalogEntry& entry : catalog.codes)
    page.line("  {:<{}}  {}", entry.name, widest_name(catalog.codes), entry.summary);
}

void put_topic(Page& page, const Topic& topic) {
  page.gap();
  page.put(Ink::bold, topic.name).end_line();
  page.put(Ink::blue, "meaning").line(": {}", topic.meaning);
  if (topic.code != topic.name) page.put(Ink::blue, "code").line(": {}", topic.code);
  page.put(Ink::blue, "blame, as a rule").line(": {}", name_of(topic.blame));
  if (!topic.causes.empty()) page.put(Ink::blue, "usual causes").line(":");
  for (const std::string& cause : topic.causes) page.line("  - {}", cause);
  for (const std::string& help : topic.help) page.put(Ink::cyan, "help").line(": {}", help);
}

void put_origin(Page& page, const Report& report) {
  if (report.replay) {
    page.put(Ink::yellow, "replay")
        .line(": this evidence was recorded on another machine, and tells nothing about this node");
  }
  if (report.health && report.node) {
    std::map<std::string, std::uint64_t> models;
    for (const Gpu& each : report.node->gpus) ++models[each.name.empty() ? "unknown GPU" : each.name];
    const std::string& host = report.node->host;
    const bool is_capture = report.health->capture;
    page.put(Ink::bold, host)
        .put(Ink::plain, fmt::format("{}{} check{}", host.empty() ? "" : ": ", name_of(report.health->level),
                                     is_capture ? " of a capture" : ""));
    for (const auto& [model, count] : models) page.put(Ink::plain, fmt::format(", {} x {}", count, model));
    page.line("{}", is_capture ? "" : fmt::format(", {:.2f} s", report.health->seconds));
  }
  const Gpu* gpu = report.node ? report.node->selected_gpu() : nullptr;
  if (gpu == nullptr || !report.node) return;
  const std::optional<Driver>& driver = report.node->driver;
  std::string name = gpu->name;
  if (name.empty() && gpu->compute_capability)
    name = "compute capability " + words::version(*gpu->compute_capability);
  page.line("{}GPU {}: {}{}{}", report.replay ? "recorded on " : "", gpu->index, name,
            driver && !driver->version.empty() ? ", driver " + driver->version : "",
            driver && driver->cuda ? ", CUDA " + words::version(*driver->cuda) : "");
}

// A failure that was raised on purpose is never called an error.
std::string_view label_in(const CaseResult& result) {
  return result.status == Status::pass ? "expected" : "found";
}

void put_case_in_full(Page& page, const CaseResult& result) {
  page.gap();
  page.put(ink_for(result.status), name_of(result.status))
      .put(Ink::bold, " " + result.name)
      .line(": {}", result.summary);
  page.set_indent(2);
  for (const Finding& finding : result.findings) put_finding(page, finding, label_in(result), Ink::yellow);
  for (const Step& step : result.steps) {
    page.put(ink_for(step.status), name_of(step.status)).line(" {}: {}", step.name, step.detail);
    for (const std::string& line : step.output) page.line("     > {}", line);
  }
  page.set_indent(0);
}

void put_case_in_brief(Page& page, const CaseResult& result, std::size_t width) {
  page.put(ink_for(result.status), name_of(result.status))
      .put(Ink::bold, fmt::format(" {:<{}}  ", result.name, width));
  if (result.findings.empty()) {
    page.line("{}", result.steps.empty() ? result.summary : result.steps.back().detail);
    return;
  }
  put_headline(page, result.findings[0], label_in(result), Ink::yellow);
  page.line("{:<{}}{}", "", width + name_of(result.status).size() + 3, location_text(result.findings[0]));
}

void put_cases(Page& page, const Report& report, bool details) {
  const bool brief = !details && report.cases.size() > kMostCasesInFull;
  std::vector<std::string_view> skipped;
  page.gap();
  for (const CaseResult& result : report.cases) {
    if (result.status == Status::skipped) {
      skipped.push_back(result.name);
    } else if (brief && result.status == Status::pass) {
      put_case_in_brief(page, result, widest_name(report.cases));
    } else {
      put_case_in_full(page, result);
      page.gap();
    }
  }
  page.gap();
  if (brief && std::ranges::any_of(report.cases, [](const auto& c) {
        return c.status == Status::pass && !c.findings.empty();
      })) {
    page.line("for each whole diagnosis and its fix, add `--details` or name the case");
  }
  if (skipped.size() == report.cases.size() && !skipped.empty()) {
    page.put(Ink::yellow, "skipped").line(": no case ran");
  } else if (!skipped.empty()) {
    page.put(Ink::yellow, "skipped").line(": {}", fmt::join(skipped, ", "));
  }
}

void put_evidence(Page& page, const Report& report, const EvidenceSummary& evidence) {
  const auto put_label = [&](const Gap& gap) -> Page& {
    return gap.harmless ? page.put(Ink::blue, "skipped") : page.put(Ink::yellow, "missing");
  };
  for (std::size_t i = 0; i < std::min(evidence.missing.size(), kMostGapsShown); ++i) {
    put_label(evidence.missing[i]).line(": {}: {}", evidence.missing[i].what, evidence.missing[i].why);
  }
  if (evidence.missing.size() > kMostGapsShown) {
    put_label(evidence.missing[kMostGapsShown])
        .line(": {} more, which `--json` lists", evidence.missing.size() - kMostGapsShown);
  }
  if (report.command != "explain" && !evidence.folder.empty()) page.line("evidence: {}", evidence.folder);
}

void put_checks(Page& page, const Report& report, bool details) {
  if (!report.health && !details) return;
  const std::vector<CheckRow> rows = check_rows(report, details);
  for (const CheckRow& row : rows) {
    page.put(row.status == Status::skipped ? Ink::blue : ink_for(row.status),
             fmt::format("{:<8}", name_of(row.status)))
        .line("{:<{}}  {}", row.name, widest_name(rows), row.text);
  }
  page.gap();
}

void put_fleet(Page& page, const Fleet& fleet) {
  page.line("from {}{}", fleet.reports == 0 ? "logs alone" : words::counted(fleet.reports, "report"),
            fleet.jobs == 0 ? "" : ", with " + words::counted(fleet.jobs, "job"));
  if (!fleet.drain.empty()) page.put(Ink::red, "drain").line(": {}", fleet.drain);
}

// A bare name could be taken for a case's.
std::string as_a_folder(const std::string& path) {
  return path.find('/') == std::string::npos ? "./" + path : path;
}

void put_verdict(Page& page, const Report& report) {
  const Verdict& verdict = report.verdict;
  page.put(Ink::bold, "verdict: ")
      .put(ink_for(verdict.status), status_words(verdict.status))
      .line("{}: {}", blame_words(verdict), summary_of(report));
}

}  // namespace

std::string render_text(const Report& report, const TextStyle& style) {
  Page page(style.colour);
  if (report.catalog) put_catalog(page, *report.catalog);
  for (const Topic& topic : report.topics) put_topic(page, topic);
  if (report.catalog || !report.topics.empty()) return page.text();

  put_origin(page, report);
  const FindingStyle of_findings{style.details, is_of_a_lone_process(report)};
  const std::size_t shown =
      style.details ? report.findings.size() : std::min(report.findings.size(), kMostFindingsShown);
  for (const Finding& finding : std::span(report.findings).first(shown)) {
    page.gap();
    const std::string_view label = finding.warning ? "warning" : "error";
    const Ink ink = finding.warning ? Ink::yellow : Ink::red;
    if (style.brief) {
      put_finding_in_brief(page, finding, label, ink, of_findings);
    } else {
      put_finding(page, finding, label, ink, of_findings);
    }
  }
  if (shown < report.findings.size()) {
    page.gap();
    page.line("and {} more, which `--details` and `--json` list",
              words::number(report.findings.size() - shown));
  }
  put_cases(page, report, style.details);
  put_checks(page, report, style.details);
  if (report.fleet) put_fleet(page, *report.fleet);
  if (!report.ranks_not_seen.empty()) {
    page.put(Ink::yellow, "not seen")
        .line(": rank {}, which ran elsewhere, ended well or never started CUDA", report.ranks_not_seen);
  }
  if (report.evidence) put_evidence(page, report, *report.evidence);
  if (report.program && !report.program->capture.empty())
    page.line("capture: {}; to launch it again: {}", report.program->capture,
              words::command_line({"gpudiag", "run", as_a_folder(report.program->capture)}));
  put_verdict(page, report);
  return page.text();
}

}  // namespace gpudiag
