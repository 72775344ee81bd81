#include "diagnose/log/log_findings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "base/pattern.h"
#include "base/words.h"
#include "diagnose/blame.h"
#include "diagnose/log/log_advice.h"
#include "diagnose/log/log_causes.h"
#include "diagnose/process/fault_context.h"
#include "knowledge/applications.h"
#include "knowledge/cuda_errors.h"
#include "knowledge/pages.h"
#include "knowledge/xids.h"
#include "read/symbols/signature.h"

namespace gpudiag {
namespace {

constexpr std::size_t kMostKnockOns = 20;
const Pattern kInstalledPython = R"(-packages/|/lib/python|\.pyx$|^<)";

// Programs print 0 for what they do not know.
template <typename Number>
std::optional<Number> positive(std::optional<Number> number) {
  return number > Number{0} ? number : std::nullopt;
}

LogQuote quote_of(const LogEvent& event) {
  LogQuote quote = event.quote;
  quote.ranks = words::ranges(event.ranks);
  return quote;
}

// An assert names the function that holds it, which need not be the kernel.
std::string kernel_of(const LogFacts& facts) {
  return !facts.kernel.empty() || !facts.condition.empty() ? facts.kernel : facts.function;
}

// A rule cannot name the kernel, which a later line gives. So its message begins with this in the name's
// place.
constexpr std::string_view kSomeKernel = "a kernel ";

std::string message_of(const LogEvent& event, const LogFacts& facts, const LogContext& context) {
  std::string message = event.message;
  if (const std::string kernel = kernel_of(facts); !kernel.empty() && message.starts_with(kSomeKernel))
    message = fmt::format("kernel `{}` {}", bare_name(kernel), message.substr(kSomeKernel.size()));
  const std::string address = plain_address(event.facts.gpu);
  if (context.knows_the_gpu || message.find(address) != std::string::npos) return message;
  constexpr std::string_view kTheGpu = "the GPU ";
  return message.starts_with(kTheGpu) ? message.insert(kTheGpu.size(), "at " + address + " ")
                                      : fmt::format("{}, on the GPU at {}", message, address);
}

// A debugger or a sanitizer tells of one failure in several lines, and a framework warns of it first.
LogFacts facts_of(const Incident& incident) {
  LogFacts facts = incident.event.facts;
  for (const LogEvent& effect : incident.effects) {
    const bool is_of_the_same =
        effect.code == incident.event.code && may_share_a_process(effect, incident.event);
    if (is_of_the_same && (facts.kernel + facts.function + facts.file).empty() &&
        !facts.values.contains("wanted"))
      add_missing(facts, effect.facts);
  }
  return facts;
}

void add_device_facts(const LogFacts& facts, Finding& finding) {
  if (!facts.function.empty() || !facts.file.empty())
    finding.source = {{facts.file, positive(facts.line), facts.function}};
  if (const std::string kernel = kernel_of(facts); !kernel.empty()) finding.kernel = {.name = kernel};
  if (facts.block) finding.thread = {*facts.block, facts.thread};
  if (facts.access)
    finding.access = {*facts.access, positive(facts.size), facts.space.value_or(MemorySpace::global),
                      facts.address};
}

Stack host_stack(const LogEvent& event) {
  Stack stack = event.traceback;
  if (stack.empty() && !event.facts.at_file.empty())
    stack = {{event.facts.at_file, positive(event.facts.at_line), event.facts.at_function}};
  std::erase_if(stack, [](const SourceFrame& frame) { return frame.line == 0U; });
  return stack;
}

// The innermost place that is in no installed package.
std::string host_place(const Stack& stack) {
  const auto own = std::ranges::find_if(
      stack, [](const SourceFrame& frame) { return !kInstalledPython.occurs_in(frame.file); });
  return own == stack.end() ? "" : words::place(*own);
}

// The event in which the program itself learnt of the failure.
const LogEvent* surfacing(const Incident& incident) {
  const auto is_programs = [](const LogEvent& event) {
    return !is_from_kernel_log(event) && event.role <= Role::symptom && (event.error || event.thrown);
  };
  if (incident.recorded == nullptr && is_programs(incident.event)) return &incident.event;
  const auto found = std::ranges::find_if(incident.effects, is_programs);
  return found == incident.effects.end() ? nullptr : &*found;
}

void add_surfacing(const LogEvent& event, Finding& finding) {
  const Stack stack = host_stack(event);
  const std::string call = event.facts.call;
  if (const auto known = cuda_errors_numbered(event.error.value_or(0)); event.error && !known.empty()) {
    const CudaError& error = *known[0];
    finding.surfaced_at = {call, positive(event.facts.bytes), error.number,
                           error.name.empty() ? error.runtime_name() : std::string(error.name), stack};
    if (const std::optional<int> printed = positive(event.facts.printed_error);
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

void add_kernel_advice(const Incident& incident, const LogContext& context, Finding& finding) {
  const Application* application = find_application(incident.event.course->application);
  if (application != nullptr && !is_from_kernel_log(incident.event) && code::kLaunchTimeout != finding.code) {
    finding.notes.push_back(
        fmt::format("usual causes in {}: {}", application->name, application->fault_causes));
    finding.help = {std::string(application->fault_help)};
    if (!context.was_watched && !finding.kernel)
      finding.help.emplace_back("`gpudiag exec -- COMMAND` names the kernel, for that report");
    return;
  }
  std::string clues = incident.event.quote.text;
  if (const LogEvent* event = surfacing(incident)) {
    clues = event->quote.text;
    for (const SourceFrame& frame : event->traceback) clues += "\n" + frame.file;
  }
  const Dialect& dialect =
      *std::ranges::find_if(dialects(), [&](const Dialect& d) { return d.pattern.occurs_in(clues); });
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
  if (!context.was_watched && (!is_placed || !finding.kernel))
    finding.help.push_back(fmt::format("{} names the kernel{}", dialect.command,
                                       is_placed ? " and its launch" : ", the line and the thread"));
  const std::string_view name =
      is_bad_access && !is_placed ? dialect.case_name : find_page(finding.code)->case_name;
  if (!name.empty())
    finding.help.push_back(fmt::format(
        "`gpudiag run {}` shows such a failure and its cure; add `--replay` without a GPU", name));
}

void add_compiler(const Incident& incident, const LogContext& context, Finding& finding) {
  LogFacts all = incident.event.facts;
  for (const LogEvent& effect : incident.effects) {
    if (code::is_compiler_failure(effect.code)) add_missing(all, effect.facts);
  }
  for (int signal = 1; signal < SIGRTMIN && !all.signal; ++signal) {
    if (all.how == strsignal(signal)) all.signal = signal;
  }
  const Compiler compiler{all.compiler,         all.version, all.stage,
                          positive(all.signal), all.command, all.source};
  if (!(compiler.name + compiler.stage + compiler.command + compiler.source).empty())
    finding.compiler = compiler;
  finding.notes.emplace_back("this happened in the build; no GPU was involved");
  if (compiler.command.empty() && !context.knows_the_command)
    finding.help.emplace_back("`make VERBOSE=1` prints the command");
}

void add_absent_rank(const Incident& incident, Finding& finding) {
  const std::optional<LogEvent>& failure = incident.kept_waiting_by;
  const bool names_a_transfer =
      incident.event.facts.values.contains("peer") || incident.event.facts.values.contains("status");
  if (names_a_transfer && !finding.host.empty())
    finding.notes.push_back("it was reported on " + finding.host);
  // The ranks that speak are not the ones at fault.
  finding.rank.reset();
  finding.pid.reset();
  finding.host.clear();
  if (!failure && names_a_transfer) return;
  if (!failure) {
    finding.notes.emplace_back(
        "the ranks that report this only waited, and the log shows no failure that would explain it");
    return;
  }
  finding.rank = failure->rank;
  finding.notes.push_back(fmt::format("{} failed on the host, which {} why: `{}` ({}:{})",
                                      words::process(failure->rank, {}, failure->facts.host),
                                      failure->rank ? "is likely" : "may be", failure->quote.text,
                                      failure->quote.file, failure->quote.line));
  finding.help = {"mend that failure first; nothing here points to a GPU"};
}

void add_origin(const Incident& incident, const LogContext& context, Finding& finding) {
  const LogEvent& event = incident.event;
  const LogEvent* own = surfacing(incident);
  finding.rank = !event.rank && own != nullptr && own->ranks.size() == 1 ? own->rank : event.rank;
  for (const LogEvent& effect : incident.effects) {
    if (!finding.rank && effect.code == event.code && effect.ranks.size() == 1 && event.quote.count == 1)
      finding.rank = effect.rank;
  }
  finding.host =
      event.facts.host.empty() && own != nullptr && finding.rank ? own->facts.host : event.facts.host;
  const LogFacts& facts = event.facts;
  finding.xid = positive(facts.xid);
  if (facts.needs_reset) finding.cause = kNeedsReset;
  // For a GPU's own error the kernel names whoever was calling the driver.
  if (!code::is_gpu_fault(event.code)) finding.pid = positive(facts.pid);
  if (!event.rank && facts.local_rank)
    finding.notes.push_back(fmt::format("it was printed by local rank {}", *facts.local_rank));
  finding.gpu = facts.uuid;
  if (!context.knows_the_gpu && !finding.gpu.empty()) finding.notes.push_back("that GPU is " + finding.gpu);
}

// Empty unless the line gave its zone.
std::string time_of(const Stamp& stamp) {
  return stamp.seconds && stamp.has_zone ? words::utc(*stamp.seconds) : "";
}

void add_times(const Incident& incident, Finding& finding) {
  const LogEvent* first = &incident.event;
  const LogEvent* last = first;
  std::optional<double> not_after = incident.event.not_after;
  for (const PlacedEvent& spell : incident.other_spells) {
    not_after = std::max(not_after, spell.not_after);
    finding.log->count += spell.quote.count;
    if (ended_long_before(spell, *first)) first = &spell;
    if (ended_long_before(*last, spell)) last = &spell;
  }
  finding.time = time_of(incident.event.first);
  if (time_of(last->last) > finding.time) finding.last_time = time_of(last->last);
  if (finding.time.empty() && not_after && is_of_a_node(incident.event))
    finding.not_after = words::utc(*not_after);
  if (first == last) return;
  const auto when = [](const LogEvent& event) {
    return time_of(event.first).empty() ? fmt::format("{}:{}", event.quote.file, event.quote.line)
                                        : time_of(event.first);
  };
  finding.notes.push_back(
      fmt::format("it came more than once: first at {}, and last at {}", when(*first), when(*last)));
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

void add_sequel(const Incident& incident, Finding& finding) {
  const PlacedEvent& event = incident.event;
  if (event.doubted) {
    finding.confidence = Confidence::possible;
    finding.notes.emplace_back("the line reads like advice about this error, so it may not have happened");
  }
  if (is_outlived(incident)) {
    finding.warning = true;
    finding.notes.push_back(event.sequel.outlived);
  }
  // A job's error is no older for the lines that its launcher prints as it waits.
  if (!event.sequel.age.empty() && (is_of_a_node(event) || event.sequel.is_past))
    finding.notes.push_back(event.sequel.age);
}

// It is no finding, since the GPU had no part in it.
void add_ending(const Incident& incident, Finding& finding) {
  const PlacedEvent& event = incident.event;
  const JobCourse& course = *event.course;
  if (course.kill) {
    finding.notes.push_back(
        fmt::format("in the end {} ({}:{})", course.kill->value, course.kill->file, course.kill->line));
  } else if (course.host_failure && (finding.warning || in_other_runs(event, *course.host_failure))) {
    const LogQuote& quote = course.host_failure->quote;
    finding.notes.push_back(fmt::format("the {} failed on the host: `{}` ({}:{})",
                                        event.sequel.is_past ? "last run" : "job", quote.text, quote.file,
                                        quote.line));
  }
}

Finding finding_from(const Incident& incident, const LogContext& context) {
  const PlacedEvent& event = incident.event;
  const LogFacts facts = facts_of(incident);
  const bool is_inferred = event.role != Role::cause ||
                           (event.is_recast && !code::is_start_failure(event.code)) ||
                           (event.blame == Blame::application && (event.error || is_from_kernel_log(event)));
  Finding finding{.code = event.code,
                  .blame = event.blame,
                  .confidence = is_inferred ? Confidence::likely : Confidence::certain,
                  .message = message_of(event, facts, context),
                  .warning = event.role == Role::warning,
                  .notes = event.notes,
                  .log = quote_of(event)};
  if (code::kUnrecognisedError == event.code) finding.confidence = Confidence::possible;
  const CodePage* page = find_page(event.code);
  if (page == nullptr) return finding;  // The evidence is a later version's.
  if (!event.help.empty()) {
    finding.help = {event.help};
  } else if (!context.was_watched || !page->help_is_to_watch) {
    finding.help = {std::string(page->help)};
  }
  add_origin(incident, context, finding);
  add_times(incident, finding);
  add_device_facts(facts, finding);
  add_xid_notes(incident, finding);
  if (const LogEvent* own = surfacing(incident)) {
    add_surfacing(*own, finding);
  } else if (const std::string place = host_place(host_stack(event)); !place.empty()) {
    finding.notes.push_back("it was reported by " + place);
  }
  if (code::is_kernel_fault(event.code)) add_kernel_advice(incident, context, finding);
  if (code::is_compiler_failure(event.code)) add_compiler(incident, context, finding);
  if (event.role == Role::peer) add_absent_rank(incident, finding);
  if (code::kOutOfMemory == event.code &&
      std::ranges::any_of(incident.effects, code::is_kernel_fault, &LogEvent::code))
    finding.notes.emplace_back(
        "the program went on without that memory, so the kernel that then failed likely used a null pointer");
  add_readings(incident, facts, finding);
  drop_advice_taken(*event.course, finding);
  if (finding.help.empty() && !context.was_watched)
    finding.help = {"give `explain` the logs of all ranks and nodes"};
  add_sequel(incident, finding);
  return finding;
}

// The recording knows the process and its launches, and the log may know what went wrong.
Finding recorded_finding(const Incident& incident, const LogContext& context) {
  Finding finding = incident.recorded->finding;
  if (finding.host.empty()) finding.host = incident.event.facts.host;
  add_assertion(incident.event.facts.condition, finding);
  for (const LogEvent& effect : incident.effects) add_assertion(effect.facts.condition, finding);
  if (finding.code == incident.event.code) return finding;
  Finding logged = finding_from(incident, context);
  finding.code = logged.code;
  if (finding.assertion.empty()) finding.assertion = incident.event.facts.condition;
  finding.message = std::move(logged.message);
  if (code::kDeviceAssert == logged.code) finding.blame = logged.blame;  // It is the program's own word.
  finding.source = std::move(logged.source);
  finding.thread = logged.thread;
  finding.access = logged.access;
  finding.log = std::move(logged.log);
  if (!logged.help.empty()) finding.help.insert(finding.help.begin(), logged.help[0]);
  return finding;
}

void add_effects(const Incident& incident, Finding& finding) {
  for (const LogEvent& effect : incident.effects) {
    if (is_from_kernel_log(effect) && effect.code == finding.code && !finding.time.empty() &&
        time_of(effect.last) > std::max(finding.time, finding.last_time))
      finding.last_time = time_of(effect.last);
    // The program itself says that it failed for want of a GPU.
    if (effect.role == Role::cause && code::is_start_failure(effect.code) &&
        code::is_start_failure(finding.code))
      finding.confidence = std::min(finding.confidence, Confidence::likely);
    if (!effect.facts.headline.empty()) continue;  // gpudiag's own words for the same failure.
    if (effect.quote.text.starts_with("========= ") &&
        effect.quote.text.find(" SUMMARY: ") != std::string::npos)
      continue;  // compute-sanitizer only counts it.
    if (!finding.log && effect.code == finding.code) {
      finding.log = quote_of(effect);
    } else if (finding.knock_on_errors.size() < kMostKnockOns) {
      finding.knock_on_errors.push_back(quote_of(effect));
    } else {
      finding.knock_on_errors.back().count += effect.quote.count;
    }
  }
}

// Where a GPU's error is known to be from another node, GPU or time, it says nothing of this failure.
bool may_bear_on(const Incident& unwell, const Incident& incident) {
  return !on_another_gpu(unwell, incident) && !on_other_hosts(unwell.event, incident.event) &&
         !are_apart(unwell.event, incident.event);
}

// A GPU that was failing casts doubt on what a dump says of the program.
void add_doubt_of_gpus(const std::vector<const Incident*>& unwell, const Incident& incident,
                       Finding& finding) {
  if (incident.is_on_a_suspect_gpu)
    add_sign(finding, Sign::Kind::suspect_gpu,
             "other programs fault on this GPU too, and on no other of its node");
  if (incident.struck_by && !is_the_gpus_own(finding)) {
    add_sign(finding, Sign::Kind::gpu_error,
             fmt::format("the driver raised Xid {} on this GPU then, so this may be the GPU's doing",
                         *incident.struck_by));
    return;
  }
  const bool is_placed = finding.kernel || finding.instruction;
  if (!is_placed || finding.blame != Blame::application || code::kDeviceAssert == finding.code) return;
  const auto found = std::ranges::find_if(
      unwell, [&](const Incident* gpu_error) { return may_bear_on(*gpu_error, incident); });
  if (found == unwell.end()) return;
  add_sign(finding, Sign::Kind::stray_gpu_error,
           fmt::format("if Xid {} is from the same GPU and time, this may be the GPU's doing",
                       (*found)->event.facts.xid.value()));
}

}  // namespace

std::vector<LogFinding> findings_in(std::span<const LogEvidence> logs, std::span<const Recorded> recorded,
                                    const LogContext& context) {
  const std::vector<Incident> incidents =
      find_incidents(place_events(logs, context.since, context.was_watched), recorded);
  std::vector<const Incident*> unwell;
  for (const Incident& incident : incidents) {
    const bool is_logged = incident.recorded == nullptr || incident.recorded->is_of_saved_logs;
    if (is_logged && incident.event.facts.xid && is_the_gpus(incident.event)) unwell.push_back(&incident);
  }
  std::vector<LogFinding> findings;
  std::set<std::size_t> ended_stories;
  for (const Incident& incident : incidents) {
    const bool is_recorded = incident.recorded != nullptr;
    Finding finding = is_recorded ? recorded_finding(incident, context) : finding_from(incident, context);
    add_effects(incident, finding);
    if (!is_recorded && !context.was_watched && concerns_a_job(incident) &&
        ended_stories.insert(incident.event.story).second)
      add_ending(incident, finding);
    add_doubt_of_gpus(unwell, incident, finding);
    findings.push_back({.finding = std::move(finding),
                        .job = is_recorded ? std::optional(incident.recorded->job) : std::nullopt,
                        .concerns_a_job = concerns_a_job(incident),
                        .repeats_a_report = !is_recorded && !incident.event.facts.headline.empty()});
  }
  return findings;
}

std::vector<Finding> findings_of_sanitizer(const LogEvidence& log) {
  std::vector<Finding> findings;
  for (LogFinding& found : findings_in({&log, 1}, {}, {.was_watched = true, .knows_the_gpu = true}))
    findings.push_back(std::move(found.finding));
  return findings;
}

}  // namespace gpudiag
