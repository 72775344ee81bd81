// The one shape in which every command answers. docs/report.schema.json is its contract.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gpudiag/evidence.h"
#include "gpudiag/finding.h"
#include "gpudiag/health.h"
#include "gpudiag/node.h"
#include "gpudiag/result.h"

namespace gpudiag {

inline constexpr int kSchemaVersion = 1;

enum ExitStatus { kExitPass = 0, kExitFailure = 1, kExitUsage = 2, kExitUnknown = 3 };

struct Verdict {
  Status status = Status::pass;
  Blame blame = Blame::none;
  std::string summary;
};

// One comparison between what a case did and what it is known to do.
struct Step {
  std::string name;
  Status status = Status::pass;
  std::string detail;
  std::vector<std::string> output;  // What the program printed, when that is short.
};

struct CaseResult {
  std::string name;
  Status status = Status::pass;
  std::string summary;
  std::optional<double> seconds;
  std::vector<Step> steps;
  std::vector<Finding> findings;  // Raised on purpose, so they say nothing against the node.
};

struct EvidenceSummary {
  std::string folder;
  std::vector<std::string> used;
  std::vector<Gap> missing;
};

struct CatalogEntry {
  std::string name;
  std::string summary;
  bool raises_xid = false;
};

struct Catalog {
  std::vector<CatalogEntry> cases;
  std::vector<CatalogEntry> codes;
  std::vector<CatalogEntry> checks;
};

// A short page on an error, an Xid or a finding code.
struct Topic {
  std::string name;
  std::string code;
  Blame blame = Blame::undetermined;  // As a rule.
  std::string meaning;
  std::vector<std::string> causes;
  std::vector<std::string> help;
};

// What `exec` ran, and how much of it was watched.
struct Program {
  std::string name;  // Its arguments may hold secrets, and are not kept.
  Mode mode = Mode::dump;
  std::optional<Outcome> outcome;  // Empty while it is running.
  std::uint64_t processes = 0;     // Those that started CUDA.
  std::uint64_t launches = 0;
  bool results_checked = false;
  std::string job;                // The scheduler's or the launcher's name for it.
  std::vector<std::string> gpus;  // The UUIDs of those that it used.
  std::optional<double> started_at;
  std::string host;
  std::optional<double> stalled_seconds;  // gpudiag ended it, since it had done nothing for this long.
  std::string sanitizer;                  // The tool of compute-sanitizer's that it ran under.
  std::string capture;                    // The folder that a launch of its was saved in.
};

struct Report {
  int schema_version = kSchemaVersion;
  Verdict verdict;
  std::vector<Finding> findings;  // The root cause first.
  bool replay = false;
  std::vector<CaseResult> cases;
  std::optional<Catalog> catalog;
  std::optional<Program> program;
  std::vector<ProcessResult> processes;
  std::string ranks_not_seen;  // "1,4-7"
  std::vector<Xid> xids;
  std::string tool_version;
  std::string command;
  std::string time;
  std::optional<Node> node;  // Where the evidence was gathered, which for a replay is not here.
  std::optional<EvidenceSummary> evidence;
  std::vector<Topic> topics;
  std::optional<Health> health;
  std::vector<Check> checks;
  std::vector<std::string> kernel_log;  // Its recent lines on Xids, as they were.
  std::optional<Fleet> fleet;
  bool redacted = false;
};

struct TextStyle {
  bool colour = false;
  bool brief = false;    // Only the headline and the place of each finding.
  bool details = false;  // Every diagnosis in full, however many cases there are.
};

enum class Format { text, json, markdown, html, junit, prometheus, nagios, node_problem_detector };

[[nodiscard]] std::string render(const Report& report, Format format, const TextStyle& style = {});
[[nodiscard]] std::string render_text(const Report& report, const TextStyle& style);
[[nodiscard]] std::string render_json(const Report& report);
[[nodiscard]] Result<Report> parse_report(std::string_view json);
[[nodiscard]] ExitStatus exit_status(const Report& report);
// Nagios and node-problem-detector have statuses of their own.
[[nodiscard]] int exit_status(const Report& report, Format format);

// The verdict's summary as the text report words it: by a framework's operation, where JSON names the kernel.
[[nodiscard]] std::string summary_of(const Report& report);

// `text` with whatever could steer a terminal spelled out as escapes.
[[nodiscard]] std::string printable(std::string_view text);

}  // namespace gpudiag
