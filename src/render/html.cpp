// A report as one page, which has no script and loads nothing.
#include "base/enum_names.h"
#include "base/words.h"
#include "read/symbols/source_text.h"
#include "render/finding_text.h"
#include "render/formats.h"
#include "render/html_charts.h"
#include "render/html_figures.h"
#include "render/tables.h"
#include "render/users_terms.h"

#include <fmt/ranges.h>

namespace gpudiag {
namespace {

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --line: #8884; --soft: #8881; --tone: #888 }
.pass, .finished { --tone: #1f9d55 } .warn, .candidate { --tone: #d68a00 } .fail, .guilty { --tone: #e03131 }
.surfaced, .allocated, .expected { --tone: #3b7ddd } .unknown, .skipped, .freed { --tone: #888 }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
header, article { border: 1px solid var(--line); border-left: 6px solid var(--tone); border-radius: 6px; padding: .75rem 1.25rem; margin: 1rem 0 }
h1 { font-size: 1.5rem; margin: 0; color: var(--tone) } h2 { font-size: 1.15rem; margin: 2rem 0 .5rem } h3 { font-size: 1.05rem; margin: 0 }
p { margin: .35rem 0 } small, figcaption, footer { opacity: .75; font-size: .8rem } footer { margin-top: 2rem }
pre, code, .box { font: 13px/1.45 ui-monospace, monospace }
pre { background: var(--soft); padding: .6rem .8rem; border-radius: 4px; white-space: pre-wrap; margin: .5rem 0 }
pre.source { border-left: 3px solid #e03131 }
b.status { color: var(--tone); white-space: nowrap }
table.rows { border-collapse: collapse; width: 100% }
.rows td { padding: .25rem .9rem .25rem 0; border-top: 1px solid var(--line); vertical-align: top }
.rows td:not(:last-child) { white-space: nowrap; width: 1% }
figure { margin: .9rem 0; overflow-x: auto; --tone: #888 } figure th { font: .8rem system-ui; white-space: nowrap; padding-right: .5rem }
.box { border: 2px solid var(--tone); border-radius: 4px; padding: .2rem .5rem; white-space: nowrap }
.timeline .box { max-width: 8.5rem; overflow: hidden; text-overflow: ellipsis } .timeline .box.guilty, .timeline .box.surfaced { max-width: 15rem; white-space: normal; min-width: 9rem }
.memory .box { white-space: normal; overflow-wrap: normal }
.box small { display: block } .box.guilty { background: #e0313126; font-weight: bold } .box.freed, .box.surfaced { border-style: dashed }
.gap { font-size: .75rem; padding: 0 .5rem; white-space: nowrap; background: repeating-linear-gradient(135deg, var(--soft) 0 4px, transparent 4px 8px) }
.fleet { display: flex; flex-wrap: wrap; gap: 6px; margin-top: .4rem }
.node { border: 2px solid var(--tone); border-radius: 4px; padding: 2px 6px 5px; font-size: .8rem; min-width: 4.5rem } .node.pass { border-color: var(--line) }
.node div { display: flex; gap: 2px }
.node i { width: 14px; height: 14px; background: var(--tone); color: #fff; font: bold 11px/14px sans-serif; text-align: center; border-radius: 2px }
summary { cursor: pointer; margin: .3rem 0 }
</style>)";

// Messages set names in backticks.
std::string prose(std::string_view text) {
  const std::vector<std::string_view> parts = words::split(text, '`');
  if (parts.size() % 2 == 0) return markup_text(text);
  std::string html;
  for (std::size_t i = 0; i < parts.size(); ++i)
    html += i % 2 == 0 ? markup_text(parts[i]) : "<code>" + markup_text(parts[i]) + "</code>";
  return html;
}

std::string status_mark(Status status) {
  return fmt::format(R"(<b class="status {0}">{0}</b>)", name_of(status));
}

std::string excerpt(std::string_view label, const Stack& stack) {
  const SourceFrame* frame = own_frame(stack);
  if (frame == nullptr || frame->text.empty()) return {};
  return fmt::format(R"(<small>{} {}</small><pre class="source">{:>4} | {}</pre>)", label,
                     markup_text(words::place(*frame)), frame->line.value_or(0), markup_text(frame->text));
}

// Those of the text report, between its headline and its notes.
std::string facts_of(Finding finding, const FindingStyle& style) {
  finding.notes = finding.help = {};
  Page page(false);
  put_finding(page, finding, "", Ink::plain, style);
  const std::string text = page.text().substr(page.text().find('\n') + 1);
  return text.empty() ? "" : "<pre>" + markup_text(text) + "</pre>";
}

std::string finding_html(const Finding& finding, std::string_view tone, bool lone_process = false) {
  std::string html = fmt::format(
      R"(<article class="{}"><h3>{}</h3><p><small>{}{} &middot; blame: {} &middot; {}</small></p>)", tone,
      prose(headline_of(finding)), tone == "expected" ? "raised on purpose &middot; " : "",
      markup_text(finding.code), name_of(finding.blame), name_of(finding.confidence));
  const std::string figures =
      timeline_figure(finding) + memory_figure(finding) + ranks_figure(finding) + usage_figure(finding);
  const std::string details = facts_of(finding, {true, lone_process});
  if (finding.operation && !finding.operation->lines.empty()) {
    html += facts_of(finding, {false, lone_process}) + "<details><summary>The kernel</summary>" + figures +
            details + "</details>";
  } else {
    html += excerpt(finding.ranks.empty() && !finding.memory ? "the fault, at" : "at", finding.source);
    if (finding.kernel) html += excerpt("the launch, at", finding.kernel->launched_from);
    html += figures + details;
  }
  for (const std::string& note : finding.notes) html += "<p><b>note</b> " + prose(note) + "</p>";
  for (const std::string& help : finding.help) html += "<p><b>help</b> " + prose(help) + "</p>";
  return html + "</article>\n";
}

std::string table(std::string_view title, const std::vector<std::vector<std::string>>& rows) {
  if (rows.empty()) return {};
  std::string html =
      fmt::format(R"({}<table class="rows">)", title.empty() ? "" : fmt::format("<h2>{}</h2>", title));
  for (const std::vector<std::string>& cells : rows)
    html += fmt::format("<tr><td>{}</td></tr>", fmt::join(cells, "</td><td>"));
  return html + "</table>\n";
}

std::string cases_html(const std::vector<CaseResult>& cases) {
  std::string html = cases.empty() ? "" : "<h2>Cases</h2>";
  for (const CaseResult& result : cases) {
    html += fmt::format("<details{}><summary>{} <code>{}</code> {}</summary>",
                        cases.size() <= 4 || result.status == Status::fail ? " open" : "",
                        status_mark(result.status), markup_text(result.name), prose(result.summary));
    for (const Finding& finding : result.findings)
      html += finding_html(finding, result.status == Status::pass ? "expected" : "warn");
    std::vector<std::vector<std::string>> steps;
    steps.reserve(result.steps.size());
    for (const Step& step : result.steps)
      steps.push_back({status_mark(step.status), markup_text(step.name), prose(step.detail)});
    html += table("", steps) + "</details>\n";
  }
  return html;
}

std::string facts_html(const Report& report) {
  std::vector<std::vector<std::string>> checks;
  std::vector<std::vector<std::string>> node;
  std::vector<std::vector<std::string>> gaps;
  for (const CheckRow& row : check_rows(report, false))
    checks.push_back({status_mark(row.status), markup_text(row.name), prose(row.text)});
  for (const auto& [label, value] : node_rows(report.node.value_or(Node())))
    node.push_back({label, markup_text(value)});
  for (const Gap& gap : report.evidence.value_or(EvidenceSummary()).missing)
    gaps.push_back({prose(gap.what + ": " + gap.why)});
  if (!report.ranks_not_seen.empty())
    gaps.push_back({"rank " + markup_text(report.ranks_not_seen) + " was not seen"});
  const std::string log = fmt::to_string(fmt::join(report.kernel_log, "\n"));
  return table("Checks", checks) + table("The node", node) +
         (log.empty() ? "" : "<h2>The kernel log</h2><pre>" + markup_text(log) + "</pre>") +
         table("Missing evidence", gaps);
}

std::string body_html(const Report& report) {
  if (report.catalog || !report.topics.empty())
    return "<pre>" + markup_text(render_text(report, {})) + "</pre>";
  std::string html = fmt::format(R"(<header class="{}"><h1>{}</h1><p>{}</p>)", name_of(report.verdict.status),
                                 verdict_words(report.verdict), prose(summary_of(report)));
  if (report.fleet && !report.fleet->drain.empty())
    html += "<p><b>drain</b> <code>" + markup_text(report.fleet->drain) + "</code></p>";
  html += "</header>\n";
  const bool is_small = report.fleet && report.fleet->nodes.size() <= 100;
  if (is_small) html += fleet_figure(*report.fleet);
  for (const Finding& finding : report.findings)
    html += finding_html(finding, finding.warning ? "warn" : "fail", is_of_a_lone_process(report));
  if (report.fleet && !is_small) html += fleet_figure(*report.fleet);
  return html + cases_html(report.cases) + facts_html(report);
}

}  // namespace

std::string render_html(const Report& report) {
  return fmt::format(
      "{}\n<title>gpudiag: {}</title></head><body>\n{}\n<footer>{}{}</footer></body></html>\n", kHead,
      markup_text(summary_of(report)), body_html(report),
      markup_text(fmt::format("gpudiag {} {} {}", report.tool_version, report.command, report.time)),
      report.redacted ? ", with stand-ins for names" : "");
}

}  // namespace gpudiag
