#include "diagnose/log/log_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "base/pattern.h"
#include "base/words.h"
#include "diagnose/log/log_causes.h"
#include "diagnose/process/diagnose.h"
#include "knowledge/cuda_errors.h"
#include "knowledge/pages.h"
#include "read/symbols/signature.h"

namespace gpudiag {
namespace {

constexpr std::size_t kMostFindings = 20;
constexpr std::size_t kMostKnockOns = 20;

template <typename Number>
std::optional<Number> positive(const LogEvent& event, const char* fact) {
  const std::optional<Number> number = words::to_number<Number>(event.fact(fact));
  return number > Number{0} ? number : std::nullopt;
}

std::optional<Dim3> dim_of(const std::string& text) {
  const std::vector<std::string_view> parts = words::split(text, ',');
  Dim3 dim{};
  for (std::size_t i = 0; i < dim.size(); ++i) {
    const auto number = parts.size() == dim.size() ? words::to_number<std::uint32_t>(parts[i]) : std::nullopt;
    if (!number) return std::nullopt;
    dim.at(i) = *number;
  }
  return dim;
}

LogQuote quote_of(const LogEvent& event) {
  LogQuote quote = event.quote;
  quote.ranks = words::ranges(event.ranks);
  return quote;
}

void add_device_facts(const LogEvent& event, Finding& finding) {
  const std::string function = event.fact("function");
  if (!function.empty() || event.facts.contains("file"))
    finding.source = {{event.fact("file"), positive<std::uint32_t>(event, "line"), function}};
  // An assert names the function that holds it, which need not be the kernel.
  const std::string kernel =
      event.facts.contains("kernel") || event.facts.contains("condition") ? event.fact("kernel") : function;
  if (!kernel.empty()) finding.kernel = {.name = kernel};
  if (!kernel.empty() && finding.message.starts_with("a kernel "))
    finding.message.replace(0, 8, fmt::format("kernel `{}`", bare_name(kernel)));
  if (const std::optional<Dim3> block = dim_of(event.fact("block")))
    finding.thread = {*block, dim_of(event.fact("thread"))};
  if (!event.facts.contains("access")) return;
  const std::map<std::string, AccessKind> kinds = {{"write", AccessKind::write},
                                                   {"atomic", AccessKind::atomic}};
  const std::map<std::string, MemorySpace> spaces = {{"shared", MemorySpace::shared},
                                                     {"local", MemorySpace::local}};
  Access& access = finding.access.emplace(Access{.size = positive<std::uint32_t>(event, "size")});
  if (kinds.contains(event.fact("access"))) access.kind = kinds.at(event.fact("access"));
  if (spaces.contains(event.fact("space"))) access.space = spaces.at(event.fact("space"));
  if (const auto address = words::to_number<std::uint64_t>(event.fact("address"), 16))
    access.address = {*address};
}

Stack host_stack(const LogEvent& event) {
  Stack stack = event.traceback;
  if (stack.empty() && event.facts.contains("at_file"))
    stack = {{event.fact("at_file"), positive<std::uint32_t>(event, "at_line"), event.fact("at_function")}};
  std::erase_if(stack, [](const SourceFrame& frame) { return frame.line == 0U; });
  return stack;
}

// The innermost place that is in no installed package.
std::string host_place(const Stack& stack) {
  const auto own = std::ranges::find_if(stack, [](const SourceFrame& frame) {
    return !contains_pattern(frame.file, R"(-packages/|/lib/python|\.pyx$|^<)");
  });
  return own == stack.end() ? "" : words::place(*own);
}

// The event in which the program itself learnt of the failure.
const LogEvent* surfacing(const Incident& incident) {
  const auto is_programs = [](const LogEvent& event) {
    return !is_from_kernel_log(event) && event.role <= Role::symptom && (event.error || event.thrown);
  };
  if (!incident.recorded && is_programs(incident.event)) return &incident.event;
  const auto found = std::ranges::find_if(incident.effects, is_programs);
  return found == incident.effects.end() ? nullptr : &*found;
}

void add_surfacing(const LogEvent& event, Finding& finding) {
  const Stack stack = host_stack(event);
  const std::string call = event.fact("call");
  if (const auto known = cuda_errors_numbered(event.error.value_or(0)); event.error && !known.empty()) {
    const CudaError& error = *known[0];
    finding.surfaced_at = {call, positive<std::uint64_t>(event, "bytes"), error.number,
                           error.name.empty() ? error.runtime_name() : std::string(error.name), stack};
    if (const std::optional<int> printed = positive<int>(event, "error");
        printed && printed == error.spelling.old_number)
      finding.notes.push_back(
          fmt::format("{} is the number from before CUDA 10.1 for today's error {}", *printed, error.number));
  }
  const std::string place = host_place(stack);
  std::string where = call.empty() ? place : fmt::format("`{}`{}", call, place.empty() ? "" : " at " + place);
  if (code::is_kernel_fault(finding.code)) {
    finding.notes.push_back(fmt::format(
        "a kernel's error is reported late: {} is only where it surfaced, and need not be at fault",
        where.empty() ? "the call in the message" : where));
  } else if (!where.empty()) {
    finding.notes.push_back("it was reported by " + where);
  }
}

void add_kernel_advice(const Incident& incident, Finding& finding) {
  std::string context = incident.event.quote.text;
  if (const LogEvent* event = surfacing(incident)) {
    context = event->quote.text;
    for (const SourceFrame& frame : event->traceback) context += "\n" + frame.file;
  }
  const Dialect& dialect = *std::ranges::find_if(
      dialects(), [&](const Dialect& d) { return contains_pattern(context, d.pattern); });
  const bool is_bad_access = code::is_among(finding.code, {code::kIllegalAddress, code::kLaunchFailure});
  const bool is_placed = !finding.source.empty();
  // In CUDA Fortran, a missing interface or a bad descriptor may show as any of these.
  if (!is_placed &&
      (is_bad_access || (dialect.name == "CUDA Fortran" && code::kMisalignedAddress == finding.code))) {
    finding.notes.push_back(fmt::format("usual causes in {}: {}", dialect.name, dialect.causes));
  } else if (!is_placed) {
    finding.notes.push_back(
        fmt::format("usual causes: {}", fmt::join(words::split(find_page(finding.code)->causes, '|'), "; ")));
  }
  if (!is_placed || !finding.kernel)
    finding.help.push_back(fmt::format("{} names the kernel{}", dialect.command,
                                       is_placed ? " and its launch" : ", the line and the thread"));
  const std::string_view name =
      is_bad_access && !is_placed ? dialect.case_name : find_page(finding.code)->case_name;
  if (!name.empty())
    finding.help.push_back(fmt::format(
        "`gpudiag run {}` shows such a failure and its cure; add `--replay` without a GPU", name));
}

void add_compiler(const Incident& incident, Finding& finding) {
  LogEvent all = incident.event;
  for (const LogEvent& effect : incident.effects) {
    if (code::is_compiler_failure(effect.code)) all.facts.insert(effect.facts.begin(), effect.facts.end());
  }
  for (int signal = 1; signal < SIGRTMIN; ++signal) {
    if (all.fact("how") == strsignal(signal)) all.facts.emplace("signal", std::to_string(signal));
  }
  const Compiler compiler{all.fact("compiler"),         all.fact("version"), all.fact("stage"),
                          positive<int>(all, "signal"), all.fact("command"), all.fact("source")};
  if (!(compiler.name + compiler.stage + compiler.command + compiler.source).empty())
    finding.compiler = compiler;
  finding.notes.emplace_back("this happened in the build; no GPU was involved");
  if (compiler.command.empty()) finding.help.emplace_back("`make VERBOSE=1` prints the command");
}

void add_absent_rank(const LogEvent& waiting, const LogEvidence& logs, Finding& finding) {
  // The ranks that speak are not the ones at fault.
  finding.rank.reset();
  finding.pid.reset();
  finding.host.clear();
  const LogEvent* failure = host_failure_behind(waiting, logs);
  if (failure == nullptr) {
    finding.notes.emplace_back(
        "the ranks that report this only waited, and the log shows no failure that would explain it");
    return;
  }
  finding.rank = failure->rank;
  finding.notes.push_back(fmt::format("{} failed on the host, which {} why: `{}` ({}:{})",
                                      words::process(failure->rank, {}, failure->fact("host")),
                                      failure->rank ? "is likely" : "may be", failure->quote.text,
                                      failure->quote.file, failure->quote.line));
  finding.help = {"mend that failure first; nothing here points to a GPU"};
}

void add_origin(const Incident& incident, const LogEvidence& logs, Finding& finding) {
  const LogEvent& event = incident.event;
  const LogEvent* own = surfacing(incident);
  finding.rank = !event.rank && own != nullptr && own->ranks.size() == 1 ? own->rank : event.rank;
  for (const LogEvent& effect : incident.effects) {
    if (!finding.rank && effect.code == event.code && effect.ranks.size() == 1 && event.quote.count == 1)
      finding.rank = effect.rank;
  }
  finding.host =
      event.fact("host").empty() && own != nullptr && finding.rank ? own->fact("host") : event.fact("host");
  finding.xid = positive<int>(event, "xid");
  // For a GPU's own error the kernel names whoever was calling the driver.
  if (!code::is_gpu_fault(event.code)) finding.pid = positive<int>(event, "pid");
  if (event.first.seconds && event.first.has_zone) finding.time = words::utc(*event.first.seconds);
  if (!event.rank && event.facts.contains("local_rank"))
    finding.notes.push_back("it was printed by local rank " + event.fact("local_rank"));
  if (!event.facts.contains("gpu")) return;
  const auto uuid = logs.places.find(event.fact("host") + " " + event.fact("gpu"));
  if (uuid != logs.places.end()) finding.gpu = uuid->second;
  finding.notes.push_back(fmt::format("it was on the GPU at {}{}", event.fact("gpu"),
                                      finding.gpu.empty() ? "" : ", " + finding.gpu));
}

void add_xid_notes(const Incident& incident, Finding& finding) {
  const LogEvent& event = incident.event;
  if (!is_from_kernel_log(event)) return;
  if (event.blame == Blame::application)
    finding.notes.emplace_back(
        "a program's own fault raises this Xid; suspect the GPU only if programs that run well elsewhere "
        "fail on it");
  const LogEvent* own = surfacing(incident);
  if (own == nullptr || are_simultaneous(event, *own)) return;
  finding.confidence = Confidence::likely;
  finding.notes.emplace_back(
      "the logs have no clock in common, so check that the kernel's line is from the time of the program's "
      "error");
}

Finding finding_from(const Incident& incident, const LogEvidence& logs) {
  const LogEvent& event = incident.event;
  const bool is_inferred = event.role != Role::cause ||
                           (event.blame == Blame::application && (event.error || is_from_kernel_log(event)));
  Finding finding{.code = event.code,
                  .blame = event.blame,
                  .confidence = is_inferred ? Confidence::likely : Confidence::certain,
                  .message = event.message,
                  .warning = event.role == Role::warning,
                  .notes = event.notes,
                  .log = quote_of(event)};
  if (code::kUnrecognisedError == event.code) finding.confidence = Confidence::possible;
  const CodePage* page = find_page(event.code);
  if (page == nullptr) return finding;  // The evidence is a later version's.
  finding.help = {event.help.empty() ? std::string(page->help) : event.help};
  add_origin(incident, logs, finding);
  add_device_facts(event, finding);
  add_xid_notes(incident, finding);
  if (const LogEvent* own = surfacing(incident)) {
    add_surfacing(*own, finding);
  } else if (const std::string place = host_place(host_stack(event)); !place.empty()) {
    finding.notes.push_back("it was reported by " + place);
  }
  if (code::is_kernel_fault(event.code)) add_kernel_advice(incident, finding);
  if (code::is_compiler_failure(event.code)) add_compiler(incident, finding);
  if (event.role == Role::peer) add_absent_rank(event, logs, finding);
  if (code::kOutOfMemory == event.code &&
      std::ranges::any_of(incident.effects, code::is_kernel_fault, &LogEvent::code))
    finding.notes.emplace_back(
        "the program went on without that memory, so the kernel that then failed likely used a null pointer");
  return finding;
}

// The recording knows the process and its launches, and the log may know what went wrong.
Finding recorded_finding(const Incident& incident, const LogEvidence& logs) {
  Finding finding = incident.recorded.value();
  if (finding.code == incident.event.code) return finding;
  Finding logged = finding_from(incident, logs);
  finding.code = logged.code;
  finding.message = std::move(logged.message);
  if (code::kDeviceAssert == logged.code) finding.blame = logged.blame;  // It is the program's own word.
  finding.source = std::move(logged.source);
  finding.thread = logged.thread;
  finding.access = logged.access;
  finding.log = std::move(logged.log);
  finding.help.insert(finding.help.begin(), logged.help.at(0));
  return finding;
}

void add_effects(const Incident& incident, Finding& finding) {
  for (const LogEvent& effect : incident.effects) {
    // The program itself says that it failed for want of a GPU.
    if (effect.role == Role::cause && code::is_start_failure(effect.code) &&
        code::is_start_failure(finding.code))
      finding.confidence = std::min(finding.confidence, Confidence::likely);
    if (effect.facts.contains("headline")) continue;  // gpudiag's own words for the same failure.
    if (!finding.log && effect.code == finding.code) {
      finding.log = quote_of(effect);
    } else if (finding.knock_on_errors.size() < kMostKnockOns) {
      finding.knock_on_errors.push_back(quote_of(effect));
    } else {
      finding.knock_on_errors.back().count += effect.quote.count;
    }
  }
}

// A GPU that was failing casts doubt on what a dump says of the program.
void weigh_recorded(std::vector<Finding>& findings) {
  const auto unwell = std::ranges::find_if(
      findings, [](const Finding& f) { return f.log && f.xid && !f.warning && code::is_gpu_fault(f.code); });
  for (Finding& finding : findings) {
    if (unwell == findings.end() || (!finding.kernel && !finding.instruction) ||
        finding.blame != Blame::application || code::kDeviceAssert == finding.code)
      continue;
    finding.confidence = std::max(finding.confidence, Confidence::likely);
    finding.notes.push_back(
        fmt::format("if Xid {} is from the same GPU and time, this may be the GPU's doing", *unwell->xid));
  }
}

}  // namespace

void weigh_logs(const LogEvidence& logs, Report& report, const std::function<bool(Finding&)>& adopt) {
  if (logs.events.empty()) return;
  const auto root = [&] {
    return report.findings.empty()
               ? std::nullopt
               : std::optional(std::pair(report.findings[0].message, report.findings[0].confidence));
  };
  const auto root_before = root();
  std::size_t from_logs = 0;
  for (const Incident& incident : find_incidents(logs, std::exchange(report.findings, {}))) {
    Finding finding = incident.recorded ? recorded_finding(incident, logs) : finding_from(incident, logs);
    if (!incident.recorded && (!adopt(finding) || ++from_logs > kMostFindings)) continue;
    add_effects(incident, finding);
    report.findings.push_back(std::move(finding));
  }
  if (from_logs > kMostFindings)
    report.findings.back().notes.push_back(
        fmt::format("{} more kinds of failure are left out", from_logs - kMostFindings));
  weigh_recorded(report.findings);
  if (root() != root_before) report.verdict = verdict_on(report.findings[0]);
}

Verdict clean_log_verdict(const LogEvidence& logs) {
  std::string summary = fmt::format("no GPU failure in {}", words::counted(logs.lines, "line"));
  const auto mention = [&](Role role, std::string_view what) {
    const auto event = std::ranges::find(logs.events, role, &LogEvent::role);
    if (event != logs.events.end())
      summary += fmt::format("; line {}{} has {}: `{:.120}`", event->quote.line,
                             logs.used.size() > 1 ? " of " + event->quote.file : "", what, event->quote.text);
  };
  mention(Role::handled, "an error that the program dealt with");
  mention(Role::host_failure, "an error on the host");
  return {Status::pass, Blame::none, summary};
}

}  // namespace gpudiag
