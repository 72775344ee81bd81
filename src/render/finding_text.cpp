#include "render/finding_text.h"

#include <fmt/ranges.h>
#include <algorithm>

#include "base/enum_names.h"
#include "base/words.h"
#include "diagnose/process/launch_facts.h"
#include "read/symbols/signature.h"
#include "read/symbols/source_text.h"
#include "render/users_terms.h"

namespace gpudiag {
namespace {

constexpr std::size_t kMostArguments = 12;
constexpr std::size_t kMostFrames = 8;
constexpr std::size_t kMostCallers = 2;
constexpr std::size_t kMostKnockOns = 8;

std::string joined(const std::vector<std::string>& parts) { return fmt::to_string(fmt::join(parts, ", ")); }

std::string launch_text(const Kernel& kernel) {
  std::vector<std::string> parts;
  if (std::string place = own_place(kernel.launched_from); !place.empty()) parts.push_back(std::move(place));
  if (!kernel.backward_of.empty()) {
    const std::string forward = own_place(kernel.forward_stack);
    parts.push_back(
        fmt::format("the backward of `{}`{}", kernel.backward_of, forward.empty() ? "" : " at " + forward));
  } else if (kernel.no_python_frame) {
    parts.emplace_back("no Python frame");
  }
  if (kernel.graph && !kernel.name.empty()) parts.emplace_back("in a CUDA graph");
  if (kernel.launch) {
    parts.push_back("launch " + words::number(*kernel.launch));
    if (kernel.launch_count) parts.back() += " of " + words::number(*kernel.launch_count);
  } else if (kernel.grid_id) {
    parts.push_back(fmt::format("grid id {}", *kernel.grid_id));
  }
  if (kernel.grid) parts.push_back("grid " + words::dim(*kernel.grid));
  if (kernel.block) parts.push_back("block " + words::dim(*kernel.block));
  if (kernel.shared_bytes > 0)
    parts.push_back(words::counted(*kernel.shared_bytes, "byte") + " of dynamic shared memory");
  return joined(parts);
}

// The user's own line if there is one, or else any line, or else the function and the offset in it.
std::string source_text(const Stack& source, const std::optional<Address>& offset) {
  if (const SourceFrame* own = own_frame(source)) return words::place(*own);
  if (source.empty()) return "an unknown place";
  if (source[0].line || !offset) return words::place(source[0]);
  return fmt::format("`{}`+{}", short_kernel_name(source[0].function), words::hex(offset->value));
}

std::string fault_text(const Finding& finding) {
  std::vector<std::string> parts;
  if (!finding.source.empty()) {
    parts.push_back(source_text(
        finding.source, finding.instruction ? std::optional(finding.instruction->offset) : std::nullopt));
  }
  if (const std::optional<Thread>& thread = finding.thread) {
    parts.push_back("block " + words::dim(thread->block));
    if (thread->index) parts.push_back("thread " + words::dim(*thread->index));
  }
  return joined(parts);
}

Page& put_detail(Page& page) { return page.put(Ink::blue, "      = "); }

void put_excerpt(Page& page, const SourceFrame* frame) {
  if (frame == nullptr || frame->text.empty()) return;
  const std::string_view text = frame->text;
  page.put(Ink::blue, fmt::format("{:>5} | ", frame->line.value_or(0)))
      .line("{}", text.substr(std::min(text.find_first_not_of(" \t"), text.size())));
}

void put_setting(Page& page, const Kernel& kernel) {
  constexpr std::size_t kMostCellLines = 8;
  if (kernel.repetition > 1)
    put_detail(page).line("it had run {} from there before", words::counted(*kernel.repetition - 1, "time"));
  if (!kernel.test.empty()) put_detail(page).line("in the test `{}`", kernel.test);
  const std::vector<std::string_view> lines = words::split(words::trimmed(kernel.cell), '\n');
  if (!lines.empty()) put_detail(page).line("in this cell:");
  for (std::size_t i = 0; i < std::min(lines.size(), kMostCellLines); ++i)
    page.put(Ink::blue, "      | ").line("{}", lines[i]);
  if (lines.size() > kMostCellLines) page.put(Ink::blue, "      | ").line("...");
}

// From the user's outermost line to the model's.
void put_operation(Page& page, const Operation& operation) {
  for (auto frame = operation.lines.rbegin(); frame != operation.lines.rend(); ++frame) {
    const std::size_t package = frame->file.rfind("-packages/");
    const std::string place = words::place(*frame);
    page.put(Ink::blue, frame == operation.lines.rbegin() ? "    --> " : "        ")
        .line("{}, in `{}`{}{}",
              package == std::string::npos ? place : place.substr(place.find('/', package) + 1),
              frame->function, frame->text.empty() ? "" : ": ", words::trimmed(frame->text));
  }
  if (operation.backward && !operation.lines.empty())
    put_detail(page).line("that is its line in the forward pass");
}

void put_launch(Page& page, const Kernel& kernel, std::string_view lead) {
  if (const std::string text = launch_text(kernel); !text.empty()) page.put(Ink::blue, lead).line("{}", text);
  const SourceFrame* own = own_frame(kernel.launched_from);
  // Only the whole stack has the text of a notebook's lines.
  put_excerpt(page, own != nullptr && own->text.empty() ? own_frame(kernel.python_stack) : own);
  std::size_t callers = 0;
  for (const SourceFrame& frame : kernel.launched_from) {
    if (own != nullptr && &frame > own && frame.line && callers++ < kMostCallers)
      put_detail(page).line("from `{}`, {}", frame.function, words::place(frame));
  }
  if (short_kernel_name(kernel.name) != bare_name(kernel.name))
    put_detail(page).line("the kernel is `{}`", bare_name(kernel.name));
  if (!kernel.replayed_from.empty())
    put_detail(page).line("the graph was launched at {}", own_place(kernel.replayed_from));
  for (std::size_t i = 0; i < std::min(kernel.arguments.size(), kMostArguments); ++i) {
    if (const std::string text = argument_text(kernel.arguments[i], i + 1); !text.empty())
      put_detail(page).line("argument {}", text);
  }
  if (kernel.arguments.size() > kMostArguments)
    put_detail(page).line("and {} more arguments", kernel.arguments.size() - kMostArguments);
}

// As in a call of Thrust's. The user's own line is then the one that launched it.
bool is_all_in_headers(const Finding& finding) {
  return !finding.source.empty() && finding.source[0].line && own_frame(finding.source) == nullptr &&
         finding.kernel && own_frame(finding.kernel->launched_from) != nullptr;
}

void put_fault(Page& page, const Finding& finding, bool details) {
  page.put(Ink::blue, is_all_in_headers(finding) ? "  fault " : "    --> ").line("{}", fault_text(finding));
  put_excerpt(page, own_frame(finding.source));
  if (const std::optional<Access>& access = finding.access) {
    const std::string kind(name_of(access->kind));
    put_detail(page).line(
        "{}{}{}", access->size ? words::sized(*access->size, kind) : kind,
        access->space == MemorySpace::generic ? "" : fmt::format(" in {} memory", name_of(access->space)),
        access->address ? " at " + words::hex(access->address->value) : "");
  }
  const Stack& source = finding.source;
  if ((is_all_in_headers(finding) && !details) || !finding.ranks.empty()) return;
  for (std::size_t i = 0; source.size() > 1 && i < std::min(source.size(), kMostFrames); ++i) {
    put_detail(page).line("{} `{}`{}", i == 0 ? "in" : "from", source[i].function,
                          source[i].line ? ", " + words::place(source[i]) : "");
  }
  if (source.size() > kMostFrames) put_detail(page).line("and {} more callers", source.size() - kMostFrames);
}

std::string short_name(const Kernel& kernel) {
  if (kernel.name.empty()) return kernel.graph ? "a CUDA graph" : "a kernel";
  return "`" + short_kernel_name(kernel.name) + "`";
}

// Launches often differ only in their callers.
std::string callers_text(const Stack& stack) {
  const SourceFrame* own = own_frame(stack);
  return own == nullptr || own == &stack.back() ? "" : ", from " + words::place(*std::next(own));
}

void put_other_launches(Page& page, const Finding& finding) {
  for (const Kernel& before : finding.preceding) {
    const std::string place = own_place(before.launched_from);
    const bool is_the_same = finding.kernel && !before.name.empty() && before.name == finding.kernel->name;
    page.put(Ink::blue, &before == finding.preceding.data() ? " before " : "        ")
        .line("launch {}, {}{}{}", words::number(before.launch.value_or(0)),
              is_the_same ? "the same kernel" : short_name(before), place.empty() ? "" : ", " + place,
              callers_text(before.launched_from));
  }
  const auto origin_of = [](const Kernel& kernel) {
    return callers_text(kernel.launched_from) +
           (kernel.test.empty() ? "" : fmt::format(", in the test `{}`", kernel.test));
  };
  for (const Kernel* before = nullptr; const Kernel& candidate : finding.candidates) {
    const bool is_the_same = before != nullptr && !candidate.name.empty() && before->name == candidate.name;
    page.put(Ink::blue, "candidate: ")
        .line("{}, {}{}", is_the_same ? "the same kernel" : short_name(candidate), launch_text(candidate),
              origin_of(candidate));
    before = &candidate;
  }
}

void put_processes(Page& page, const Finding& finding, const FindingStyle& style) {
  if (!finding.hosts.empty() && !finding.pid && !finding.rank)
    page.put(Ink::blue, "     on ").line("{}", finding.hosts);
  else if (finding.pid || finding.rank)
    page.put(Ink::blue, "     in ")
        .line("{}",
              words::process(style.lone_process ? std::nullopt : finding.rank, finding.pid, finding.host));
  else if (finding.log && finding.check.empty() && !finding.host.empty())
    page.put(Ink::blue, "     on ").line("{}", finding.host);
  if (!finding.ranks.empty() && !style.details) return;  // Its notes tell of the others.
  const std::vector<ProcessResult>& others = finding.knock_on;
  for (std::size_t i = 0; i < std::min(others.size(), kMostKnockOns); ++i) {
    page.put(Ink::blue, "knock-on: ")
        .line("{} {}", words::process(others[i].rank, others[i].pid, others[i].host), others[i].summary);
  }
  if (others.size() > kMostKnockOns)
    page.put(Ink::blue, "knock-on: ").line("and {} more", others.size() - kMostKnockOns);
}

std::string repeats_text(const LogQuote& quote) {
  std::string text = quote.count > 1 ? fmt::format(", {} times", words::number(quote.count)) : "";
  if (quote.ranks.find_first_of(",-") != std::string::npos) text += ", ranks " + quote.ranks;
  return text;
}

void put_log(Page& page, const Finding& finding) {
  if (const std::optional<LogQuote>& quote = finding.log) {
    page.put(Ink::blue, "    log ").line("{}:{}{}", quote->file, quote->line, repeats_text(*quote));
    page.put(Ink::blue, fmt::format("{:>5} | ", quote->line)).line("{}", quote->text);
  }
  if (const std::optional<Compiler>& compiler = finding.compiler) {
    if (!compiler->version.empty()) put_detail(page).line("version: {}", compiler->version);
    if (!compiler->stage.empty()) put_detail(page).line("stage: {}", compiler->stage);
    if (!compiler->source.empty()) put_detail(page).line("source: {}", compiler->source);
    if (!compiler->command.empty()) put_detail(page).line("command: {}", compiler->command);
  }
}

void put_knock_on_errors(Page& page, const Finding& finding) {
  constexpr std::size_t kMostQuotes = 3;
  constexpr std::size_t kLongestQuote = 100;
  std::uint64_t others = 0;
  for (std::size_t i = 0; i < finding.knock_on_errors.size(); ++i) {
    const LogQuote& quote = finding.knock_on_errors[i];
    if (i >= kMostQuotes) {
      others += quote.count;
      continue;
    }
    page.put(Ink::blue, "knock-on: ")
        .line("{}{}{}: {}{}", finding.log && finding.log->file == quote.file ? "line " : quote.file + ":",
              quote.line, repeats_text(quote), quote.text.substr(0, kLongestQuote),
              quote.text.size() > kLongestQuote ? "..." : "");
  }
  if (others != 0) page.put(Ink::blue, "knock-on: ").line("and {}", words::counted(others, "more line"));
}

void put_places(Page& page, const Finding& finding) {
  for (const WarpPlace& place : finding.places) {
    const bool other_kernel =
        !place.kernel.empty() && (!finding.kernel || finding.kernel->name != place.kernel);
    page.put(Ink::blue, "  warps ")
        .line("{} at {}{}{}", place.warps ? words::number(*place.warps) : "some",
              place.at_barrier ? "the barrier at " : "", source_text(place.source, place.offset),
              other_kernel ? fmt::format(", in `{}`", short_kernel_name(place.kernel)) : "");
  }
}

void put_kernel_facts(Page& page, const Finding& finding, bool details) {
  const bool placed = !finding.source.empty() || finding.thread;
  const bool launch_leads = is_all_in_headers(finding);
  if (launch_leads) put_launch(page, finding.kernel.value(), "    --> ");
  if (placed) put_fault(page, finding, details);
  if (!launch_leads || details) put_places(page, finding);
  if (finding.kernel && !launch_leads) put_launch(page, *finding.kernel, placed ? " launch " : "    --> ");
}

void put_details(Page& page, const Finding& finding) {
  for (const SourceFrame& frame : finding.kernel ? finding.kernel->python_stack : Stack())
    page.put(Ink::blue, " python ").line("`{}`, {}", frame.function, words::place(frame));
  for (const RankGroup& group : finding.ranks) {
    if (group.source.empty() && group.native.empty()) continue;
    page.put(Ink::blue, "  stack ").line("of {} {}", group.count == 1 ? "rank" : "ranks", group.ranks);
    for (const Stack* stack : {&group.source, &group.native}) {
      if (stack == &group.native && group.native == group.source) continue;
      for (const SourceFrame& frame : *stack)
        put_detail(page).line("{}, {}", frame.function.empty() ? "a function" : "`" + frame.function + "`",
                              frame.line ? words::place(frame) : frame.file);
    }
  }
  std::vector<std::string> versions;
  versions.reserve(finding.software.size());
  for (const Software& each : finding.software) versions.push_back(each.name + " " + each.version);
  if (!versions.empty()) page.put(Ink::blue, "   with ").line("{}", joined(versions));
}

}  // namespace

void put_headline(Page& page, const Finding& finding, std::string_view label, Ink ink) {
  page.put(ink, fmt::format("{}[{}]", label, finding.code))
      .put(Ink::bold, ": " + headline_of(finding))
      .end_line();
}

std::string location_text(const Finding& finding) {
  std::string fault = fault_text(finding);
  if (!finding.kernel || (!fault.empty() && !finding.kernel->launch)) return fault;
  if (fault.empty()) return launch_text(*finding.kernel);
  return fault + ", of " +
         launch_text({.launch = finding.kernel->launch, .launch_count = finding.kernel->launch_count});
}

void put_finding_in_brief(Page& page, const Finding& finding, std::string_view label, Ink ink,
                          const FindingStyle& style) {
  put_headline(page, finding, label, ink);
  if (finding.operation && !finding.operation->lines.empty()) {
    put_operation(page, *finding.operation);
  } else if (const std::string place = location_text(finding); !place.empty()) {
    page.put(Ink::blue, "    --> ").line("{}", place);
  }
  put_processes(page, finding, style);
}

void put_finding(Page& page, const Finding& finding, std::string_view label, Ink ink,
                 const FindingStyle& style) {
  put_headline(page, finding, label, ink);
  const bool has_users_lines = finding.operation && !finding.operation->lines.empty();
  if (has_users_lines) put_operation(page, *finding.operation);
  const bool in_users_terms = has_users_lines && finding.kernel;
  if (in_users_terms) put_setting(page, *finding.kernel);
  if (!in_users_terms || style.details) {
    if (finding.operation && finding.kernel)
      page.put(Ink::blue, " kernel ").line("{}", short_name(*finding.kernel));
    put_kernel_facts(page, finding, style.details);
    if (finding.kernel && !in_users_terms) put_setting(page, *finding.kernel);
    put_other_launches(page, finding);
    put_log(page, finding);
  } else {
    put_detail(page).line("`--details` shows the kernel, its thread and its arguments");
  }
  if (style.details) put_details(page, finding);
  put_processes(page, finding, style);
  if (!in_users_terms || style.details) put_knock_on_errors(page, finding);
  for (const std::string& note : finding.notes) page.put(Ink::bold, "note").line(": {}", note);
  for (const std::string& help : finding.help) page.put(Ink::cyan, "help").line(": {}", help);
}

}  // namespace gpudiag
