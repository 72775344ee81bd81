#include "render/finding_text.h"

#include "base/words.h"
#include "symbols/signature.h"
#include "symbols/source_text.h"

namespace gpudiag {
namespace {

std::string launch_text(const Kernel& kernel) {
  std::vector<std::string> parts;
  if (const SourceFrame* frame = own_frame(kernel.launched_from)) parts.push_back(words::place(*frame));
  if (kernel.launch) {
    parts.push_back("launch " + words::number(*kernel.launch));
    if (kernel.launch_count) parts.back() += " of " + words::number(*kernel.launch_count);
  }
  if (kernel.grid) parts.push_back("grid " + words::dim(*kernel.grid));
  if (kernel.block) parts.push_back("block " + words::dim(*kernel.block));
  if (kernel.shared_bytes > 0)
    parts.push_back(words::counted(*kernel.shared_bytes, "byte") + " of dynamic shared memory");
  return fmt::to_string(fmt::join(parts, ", "));
}

void put_excerpt(Page& page, const SourceFrame* frame) {
  if (frame == nullptr || frame->text.empty()) return;
  const std::string_view text = frame->text;
  page.put(Ink::blue, fmt::format("{:>5} | ", frame->line.value_or(0)))
      .line("{}", text.substr(std::min(text.find_first_not_of(" \t"), text.size())));
}

void put_arguments(Page& page, const Kernel& kernel) {
  for (std::size_t i = 0; i < kernel.arguments.size(); ++i) {
    const Argument& argument = kernel.arguments[i];
    page.put(Ink::blue, "      = ")
        .line("argument {}: {}{}{}{}{}", i + 1, argument.type, argument.type.empty() ? "" : " ",
              argument.value, argument.points_to.empty() ? "" : ", ", argument.points_to);
  }
}

}  // namespace

void put_headline(Page& page, const Finding& finding, std::string_view label, Ink ink) {
  page.put(ink, fmt::format("{}[{}]", label, finding.code)).put(Ink::bold, ": " + finding.message).end_line();
}

std::string location_text(const Finding& finding) {
  return finding.kernel ? launch_text(*finding.kernel) : "";
}

void put_finding(Page& page, const Finding& finding, std::string_view label, Ink ink) {
  put_headline(page, finding, label, ink);
  if (const std::optional<Kernel>& kernel = finding.kernel) {
    page.put(Ink::blue, "    --> ").line("{}", launch_text(*kernel));
    put_excerpt(page, own_frame(kernel->launched_from));
    put_arguments(page, *kernel);
  }
  for (const Kernel& candidate : finding.candidates) {
    page.put(Ink::blue, "candidate: ")
        .line("{}, {}", candidate.graph ? "a CUDA graph" : "`" + bare_name(candidate.name) + "`",
              launch_text(candidate));
  }
  for (const std::string& note : finding.notes) page.put(Ink::bold, "note").line(": {}", note);
  for (const std::string& help : finding.help) page.put(Ink::cyan, "help").line(": {}", help);
}

}  // namespace gpudiag
