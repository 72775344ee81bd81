// The entry points behind the subcommands. An `Error` is bad usage or unreadable input; anything that
// goes wrong with a node or a program is part of the report.
#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gpudiag/report.h"
#include "gpudiag/result.h"

namespace gpudiag {

// Told what is going on, and given an empty text when nothing is any more.
using Progress = std::function<void(std::string_view)>;

enum class Sanitize { memory, race, sync, uninit };

// For a capture: each GPU that is idle, in turn.
inline constexpr std::string_view kEveryDevice = "all";

struct RunOptions {
  std::vector<std::string> cases;  // Names, or "all"; or the folder of one capture.
  std::string device = "0";        // A CUDA ordinal, or a UUID or the start of one.
  std::chrono::milliseconds timeout = std::chrono::seconds(30);  // For each process.
  bool fixed_only = false;
  bool replay = false;
  std::filesystem::path evidence;  // Where to keep it. Empty keeps nothing.

  Progress on_progress = [](std::string_view) {};
  std::vector<std::string> compilers;  // For `compiler-crash`, in place of those on the PATH.

  // For a capture.
  int repeat = 1;
  std::optional<Sanitize> sanitize;
};

struct CaptureOptions {
  std::filesystem::path folder;  // It takes %h, %r, %p and %j.
  std::string kernel;            // Empty saves the launch that faults.
  std::uint64_t launch = 1;      // Which of that kernel's.
  std::uint64_t limit_bytes = std::uint64_t{1} << 30U;
};

struct ExecOptions {
  std::vector<std::string> command;
  Mode mode = Mode::dump;
  std::string output;    // Where to save the report. This and the next take %h, %r, %p and %j.
  std::string evidence;  // The folder to keep evidence under. Empty is TMPDIR.
  std::uint64_t evidence_limit_bytes = std::uint64_t{512} << 20U;
  std::optional<std::chrono::milliseconds> hang_after;
  std::optional<std::uint64_t> guard_alignment;  // Empty leaves allocations to the driver.
  std::optional<std::uint64_t> printf_fifo_bytes;

  // Given the report so far, each time that a new failure is found while the program goes on.
  std::function<void(const Report&)> on_failure = [](const Report&) {};

  // Which of the program's standard output and error are read for errors. `quietly` takes those that are
  // files or pipes; `always` also puts a pipe in place of a terminal.
  enum class Scan { never, quietly, always };
  Scan scan_output = Scan::quietly;

  std::function<std::string(const Report&)> render = render_json;  // For `output`.

  // Otherwise a process in dump mode sees its error where that is safe, and ends by SIGABRT only as it exits.
  bool abort_at_fault = false;
  bool preserve_status = false;  // It ends with its own status.
  std::optional<std::chrono::milliseconds> stall_after;
  bool no_values = false;            // No finding quotes the program's data.
  std::optional<Sanitize> sanitize;  // It runs under compute-sanitizer, in place of any `mode`.
  std::optional<CaptureOptions> capture;
  // The longest that a process waits at its fault while its memory is read. Empty is 2 s, or 2 min for a
  // capture.
  std::optional<std::chrono::milliseconds> hold;
};

// `exec` exits as `timeout` does, where it does not exit as its program did.
enum ExecStatus {
  kExecNoSanitizer = 3,
  kExecHang = 124,
  kExecOwnError = 125,
  kExecCannotRun = 126,
  kExecNotFound = 127
};

struct Executed {
  Report report;
  int status = 0;
  bool interrupted = false;  // Ctrl-C ended the program, which a shell learns only if it ends gpudiag too.
};

struct ExplainOptions {
  std::filesystem::path input;
  SourceMap source_map;                            // For a dump.
  std::vector<std::filesystem::path> more_inputs;  // All give one diagnosis. "-" is standard input.
  Progress on_progress = [](std::string_view) {};

  // Each of these asks for a fleet report, which the reports of several nodes or jobs get anyway.
  bool fleet = false;
  std::string expect_hosts;  // As "node[01-16],login1".
  std::string since;         // An age such as "2h" or "7d", or a time in UTC.

  // Where the caller will save the report. It may be no input, and an earlier report there is not read.
  std::filesystem::path output;
};

struct CheckOptions {
  Level level = Level::quick;
  std::chrono::milliseconds duration = std::chrono::seconds(60);  // Of the sustained load.
  std::chrono::milliseconds timeout = std::chrono::seconds(20);   // For each stage, beside that.
  std::optional<int> expect_gpus;
  std::vector<std::string> only;  // These three take checks' names.
  std::vector<std::string> skip;
  std::vector<std::string> require;
  bool strict = false;     // A warning fails.
  bool load_busy = false;  // Also load GPUs that others are using.
  std::filesystem::path config;
  std::filesystem::path kernel_log;  // Empty asks the kernel.
  std::filesystem::path evidence;
  Progress on_progress = [](std::string_view) {};
  std::optional<int> expect_ports;
  std::chrono::milliseconds timeout_per_gpu{};  // On a node with many, `timeout` grows to this for each.
};

struct RedactOptions {
  // The file that says whom each stand-in stands for. It is read if it is there, so that the stand-ins stay
  // the same.
  std::filesystem::path key;
  bool serials = false;  // GPUs' serial numbers and UUIDs get stand-ins too.
  // The command that the report is on. A secret among its arguments is removed wherever the report has it.
  std::vector<std::string> command;
};

struct BundleOptions {
  ExplainOptions inputs;
  std::filesystem::path output;
  std::optional<RedactOptions> redact = RedactOptions();  // Without a `key`, it goes beside an output file.
  bool include_dumps = false;
  bool include_captures = false;
};

struct Bundled {
  Report report;
  std::vector<std::string> included;
  std::vector<Gap> left_out;
  std::filesystem::path key;        // Empty where none was saved.
  std::vector<std::string> values;  // Of the program's data, which the report quotes.
};

[[nodiscard]] Report list_catalog();
[[nodiscard]] Result<Report> run_cases(const RunOptions& options);
[[nodiscard]] Result<Executed> exec_program(const ExecOptions& given);
[[nodiscard]] Result<Report> explain(const ExplainOptions& options);
[[nodiscard]] Result<Report> check_node(const CheckOptions& options);
[[nodiscard]] Result<Bundled> make_bundle(const BundleOptions& options);
[[nodiscard]] Result<Report> redact(const Report& report, const RedactOptions& options);
// Better than `redact` after `explain`, since it learns the names and secrets from all of the inputs, and the
// report quotes only parts of them.
[[nodiscard]] Result<Report> explain_redacted(const ExplainOptions& options, const RedactOptions& redaction);

// `pattern` with %h, %r, %p, %j and %% filled in, and then its folders made. Any other % stays.
[[nodiscard]] std::filesystem::path expand_path(const std::string& pattern);

// Refuses a file that `save_report` could not write, before any work is spent on the report.
Result<> check_report_path(const std::filesystem::path& file);
// Refuses an `output` that would replace one of the `inputs`, or the redaction `key`. "-" is standard input.
Result<> check_not_replaced(const std::filesystem::path& output,
                            std::span<const std::filesystem::path> inputs,
                            const std::filesystem::path& key = {});
[[nodiscard]] bool writes_to_standard_output(const std::filesystem::path& file);
Result<> save_report(const Report& report, const std::filesystem::path& file);
// A reader sees the old file or the new one, never a part. A stream or a device is written into.
Result<> save_text(std::string_view text, const std::filesystem::path& file);

// "; did you mean `x`?" for the known word that `typed` is a plausible slip for, or nothing.
[[nodiscard]] std::string did_you_mean(std::string_view typed, std::span<const std::string> known);

[[nodiscard]] std::string_view tool_version();

}  // namespace gpudiag
