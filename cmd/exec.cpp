#include <spdlog/spdlog.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <bit>
#include <charconv>
#include <csignal>
#include <iostream>
#include <set>

#include "duration.h"
#include "sanitize_option.h"
#include "subcommand.h"
#include "terminal.h"

namespace gpudiag::cmd {
namespace {

struct ExecFlags {
  ExecOptions options;
  std::string mode = "dump";
  std::string on_fault = "error";
  std::string hang_after;
  std::string stall_after;
  std::string hold;
  CaptureOptions capture;
  bool guard = false;
  bool scan_output = true;
  std::uint64_t guard_alignment = 256;  // What CUDA promises.
  std::uint64_t printf_fifo_bytes = 0;
};

// `kernel` is given as NAME or NAME:N, and a name may have `::` in it.
Result<CaptureOptions> with_launch_number(CaptureOptions capture) {
  const std::size_t colon = capture.kernel.rfind(':');
  if (colon == std::string::npos || (colon != 0 && capture.kernel[colon - 1] == ':')) return capture;
  const char* end = capture.kernel.data() + capture.kernel.size();
  if (std::from_chars(&capture.kernel[colon + 1], end, capture.launch).ptr != end || capture.launch == 0 ||
      colon == 0 || capture.kernel.ends_with(':'))
    return Error{
        "`--capture-kernel` takes NAME, or NAME:N for that kernel's launch number N, counted from 1"};
  capture.kernel.resize(colon);
  return capture;
}

Result<ExecOptions> options_from(const CLI::App& parser, const ExecFlags& flags) {
  ExecOptions options = flags.options;
  options.mode = flags.mode == "trace" ? Mode::trace : Mode::dump;
  options.abort_at_fault = flags.on_fault == "abort";
  if (options.preserve_status && options.abort_at_fault)
    return Error{
        "`--preserve-status` is for a process that lives through its fault, so not with `--on-fault abort`"};
  if (options.abort_at_fault && options.mode == Mode::trace)
    return Error{"`--on-fault abort` needs a dump, and so `--mode dump`"};
  for (const auto& [name, text, limit] : {std::tuple("--hang-after", flags.hang_after, &options.hang_after),
                                          {"--stall-after", flags.stall_after, &options.stall_after},
                                          {"--hold", flags.hold, &options.hold}}) {
    if (parser.count(name) == 0) continue;
    const Result<std::chrono::milliseconds> parsed = parse_duration(name, text);
    if (!parsed) return parsed.error();
    *limit = *parsed;
  }
  if (!std::has_single_bit(flags.guard_alignment) || flags.guard_alignment > 4096)
    return Error{"`--guard-align` must be a power of two from 1 to 4096"};
  if (flags.guard || parser.count("--guard-align") != 0) options.guard_alignment = flags.guard_alignment;
  if (parser.count("--scan-output") != 0)
    options.scan_output = flags.scan_output ? ExecOptions::Scan::always : ExecOptions::Scan::never;
  if (parser.count("--printf-fifo") != 0) options.printf_fifo_bytes = flags.printf_fifo_bytes;
  if (parser.count("--capture") == 0) return options;
  if (parser.count("--capture-kernel") != 0 && flags.capture.kernel.empty())
    return Error{"`--capture-kernel` needs a kernel's name"};
  const Result<CaptureOptions> capture = with_launch_number(flags.capture);
  if (!capture) return capture.error();
  options.capture = *capture;
  return options;
}

// Standard output is the program's. What was shown when it happened is repeated only in brief.
class Teller {
 public:
  explicit Teller(const OutputOptions& output) : output_(output) {}

  void tell_failure(const Report& report) {
    if (output_.printed_format() != Format::text || output_.quiet) {
      say_once(summary_of(report));
      return;
    }
    Report news = report;
    std::erase_if(news.findings, [&](const Finding& finding) { return shown_.contains(finding.message); });
    show(news, false);
  }

  void tell_end(const Report& report) {
    const Program& program = report.program.value();
    const bool incomplete = !report.evidence.value().missing.empty();
    if (output_.printed_format() != Format::text) {
      std::cerr << render(report, output_.printed_format());
    } else if (program.outcome.value().ending == Outcome::Ending::not_started) {
      spdlog::error("{}", printable(program.outcome->start_error));
    } else if (output_.quiet) {
      if (report.verdict.status == Status::fail) say_once(summary_of(report));
    } else if (!report.findings.empty() || incomplete || !program.capture.empty()) {
      const auto is_shown = [&](const Finding& finding) { return shown_.contains(finding.message); };
      show(report, !output_.details && std::ranges::all_of(report.findings, is_shown));
    } else if (const std::string& folder = report.evidence->folder;
               !folder.empty() || isatty(STDERR_FILENO) == 1 || output_.verbose) {
      std::cerr << printable("gpudiag: " + report.verdict.summary +
                             (folder.empty() ? "" : "; evidence: " + folder)) +
                       "\n";
    }
  }

 private:
  void say_once(const std::string& line) {
    if (shown_.insert(line).second) spdlog::error("{}", printable(line));
  }

  void show(const Report& report, bool brief) {
    for (const Finding& finding : report.findings) shown_.insert(finding.message);
    std::cerr << "\n" + render_text(report, {.colour = takes_colour(STDERR_FILENO),
                                             .brief = brief,
                                             .details = output_.details});
  }

  const OutputOptions& output_;
  std::set<std::string> shown_;
};

void die_of_ctrl_c() {
  sigset_t interrupt{};
  sigaddset(&interrupt, SIGINT);
  static_cast<void>(std::signal(SIGINT, SIG_DFL));
  sigprocmask(SIG_UNBLOCK, &interrupt, nullptr);
  static_cast<void>(std::raise(SIGINT));
}

Result<int> execute(ExecOptions options, const OutputOptions& output) {
  if (options.command.empty()) return Error{"there is no program to run; use `gpudiag exec -- PROGRAM ARGS`"};
  Teller teller(output);
  options.output = output.file;
  if (const Result<> safe = check_not_replaced(expand_path(output.file), {}, output.redaction.key); !safe)
    return safe.error();
  // A key that cannot be used is refused before the program starts. Should it fail later, it is done without.
  if (const Result<Report> tried = output.redact ? redact({}, output.redaction) : Report(); !tried)
    return tried.error();
  RedactOptions redaction = output.redaction;
  redaction.command = options.command;
  const auto shown = [&](const Report& report) {
    Result<Report> redacted = output.redact ? redact(report, redaction) : report;
    return redacted ? *redacted
                    : *redact(report, {.serials = redaction.serials, .command = redaction.command});
  };
  options.on_failure = [&](const Report& report) { teller.tell_failure(shown(report)); };
  options.render = [&](const Report& report) { return render(shown(report), output.file_format()); };
  const Result<Executed> executed = exec_program(options);
  if (!executed) return executed.error();
  teller.tell_end(shown(executed->report));
  if (executed->interrupted) die_of_ctrl_c();
  return executed->status;
}

}  // namespace

Subcommand add_exec(CLI::App& app, OutputOptions& output) {
  const auto flags = std::make_shared<ExecFlags>();
  CLI::App* parser = app.add_subcommand(
      "exec", "Run any program, and diagnose its first GPU failure: exec [OPTIONS] -- PROGRAM ARGS");
  parser->footer(R"(Examples:
  gpudiag exec -- python train.py
  gpudiag exec --guard -- ./solver                     make silent overruns fault
  gpudiag exec --sanitize race -- ./solver             find a race on shared memory
  gpudiag exec --capture bug -- python train.py        save the guilty launch; then: gpudiag run ./bug
  gpudiag exec --scan-output -- make                   explain a compiler's crash
  gpudiag exec --stall-after 5m -- torchrun ...        around a launcher
  srun gpudiag exec --evidence ev/%j -- ./solver       under one; then: gpudiag explain ev/JOB

After a GPU fault the program sees its error as usual, and ends by SIGABRT only as it exits. It is aborted at once if it
has started NCCL, NVSHMEM or MPI, or if the driver is not 580. In trace mode it is never aborted, but the report names
only the launch, and no line, thread or address.

The report goes to standard error. --output, --evidence and --capture take %h (host), %r (rank), %p (process), %j (job).

Exit status: the program's, or 128+N for a signal (134 after a dump); 124 for a hang or a stall, 125 for gpudiag's own
error, 126 or 127 when the program cannot be run. With --sanitize: 1 when that finds errors, 3 when it is not installed.)");
  const CLI::AsSizeValue size(false);
  parser->add_option("--mode", flags->mode, "`dump` or `trace` [dump]")
      ->check(CLI::IsMember({"dump", "trace"}).description(""))
      ->type_name("MODE");
  parser
      ->add_option("--on-fault", flags->on_fault,
                   "Let the program see its `error`, or `abort` it at once [error]")
      ->check(CLI::IsMember({"error", "abort"}).description(""))
      ->type_name("WHAT");
  parser->add_flag("--preserve-status", flags->options.preserve_status,
                   "A process that lives through a fault ends with its own status");
  parser
      ->add_option("--hang-after", flags->hang_after,
                   "End the program when launched work makes no progress for this long")
      ->type_name("TIME");
  parser
      ->add_option(
          "--stall-after", flags->stall_after,
          "End it when no rank has launched or finished anything for this long, and show where each was")
      ->type_name("TIME");
  parser->add_flag("--scan-output,!--no-scan-output", flags->scan_output,
                   "Read the output for errors even on a terminal, which the program then loses; or never");
  parser->add_flag("--guard", flags->guard, "End each allocation at an unmapped page");
  parser
      ->add_option("--guard-align", flags->guard_alignment,
                   "The same, with allocations aligned to only this many bytes [256]")
      ->type_name("BYTES");
  parser
      ->add_option("--printf-fifo", flags->printf_fifo_bytes,
                   "Raise the device printf FIFO to this size, such as 64M")
      ->transform(size.description(""))
      ->type_name("SIZE");
  add_sanitize_option(
      *parser, flags->options.sanitize, Sanitize::uninit,
      "Run it under compute-sanitizer, which is slow, to check `memory`, `race`, `sync` or `uninit`")
      ->excludes("--mode");
  CLI::Option* capture = parser
                             ->add_option("--capture", flags->capture.folder,
                                          "Save the launch that faults in this new folder, for `gpudiag run`")
                             ->type_name("DIR");
  parser
      ->add_option("--capture-kernel", flags->capture.kernel,
                   "Save this kernel's first or Nth launch instead, just before it runs")
      ->needs(capture)
      ->type_name("NAME[:N]");
  parser
      ->add_option("--capture-limit", flags->capture.limit_bytes, "Save at most this much of its memory [1G]")
      ->needs(capture)
      ->transform(size.description(""))
      ->type_name("SIZE");
  parser
      ->add_option("--hold", flags->hold,
                   "The longest that a faulted process waits while its memory is read [2s; 2m for a capture]")
      ->type_name("TIME");
  parser->add_flag("--no-values", flags->options.no_values,
                   "Quote nothing of the program's data, such as the index that was out of range");
  parser
      ->add_option("--evidence", flags->options.evidence,
                   "Keep a failure's evidence under this folder [TMPDIR]")
      ->type_name("DIR");
  parser
      ->add_option("--evidence-limit", flags->options.evidence_limit_bytes,
                   "Keep at most this much of it [512M]")
      ->transform(size.description(""))
      ->type_name("SIZE");

  add_report_options(*parser, output);

  return {parser, [parser, flags, &output](std::vector<std::string> program) -> Result<int> {
            flags->options.command = std::move(program);
            const Result<ExecOptions> options = options_from(*parser, *flags);
            return options ? execute(*options, output) : options.error();
          }};
}

}  // namespace gpudiag::cmd
