// A summary to paste into an issue. All that came from a program stands in code, where Markdown does nothing.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/words.h"
#include "render/formats.h"
#include "render/tables.h"

namespace gpudiag {
namespace {

// Longer than any run of backticks in `text`.
std::string fence_for(const std::string& text, std::size_t least) {
  std::size_t run = 0;
  for (const char letter : text) {
    run = letter == '`' ? run + 1 : 0;
    least = std::max(least, run + 1);
  }
  std::string fence(least, '`');
  return fence;
}

std::string in_code(const std::string& text) {
  const std::string fence = fence_for(text, 1);
  return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 ? " " : "", clean_text(text));
}

std::string block(const std::string& text) {
  std::string clean;
  for (const std::string_view line :
       words::split(std::string_view(text).substr(0, text.find_last_not_of('\n') + 1), '\n'))
    clean += clean_text(line) + "\n";
  return fmt::format("{0}text\n{1}{0}\n", fence_for(clean, 3), clean);
}

}  // namespace

std::string render_markdown(const Report& report) {
  const bool is_answer = !report.catalog && report.topics.empty();
  std::string page = is_answer ? fmt::format("## gpudiag: {}\n\n{}\n\n", verdict_words(report.verdict),
                                             in_code(summary_of(report)))
                               : "## gpudiag\n\n";
  page += block(render_text(report, {}));
  if (const auto rows = node_rows(report.node.value_or(Node())); !rows.empty()) {
    page += "\n### The node\n\n";
    for (const auto& [label, value] : rows) page += fmt::format("- {}: {}\n", label, in_code(value));
  }
  if (!report.kernel_log.empty())
    page += "\n### The kernel log\n\n" + block(fmt::to_string(fmt::join(report.kernel_log, "\n")));
  return page + fmt::format("\nBy {}{}{}.\n",
                            in_code(fmt::format("gpudiag {} {}", report.tool_version, report.command)),
                            report.time.empty() ? "" : " at " + in_code(report.time),
                            report.redacted ? ", with stand-ins for names" : "");
}

}  // namespace gpudiag
