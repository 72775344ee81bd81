// Tells what kind of input it was given, and hands it to the right reader.
#include <fmt/format.h>

#include "base/words.h"
#include "dump/dump_file.h"
#include "evidence/process_folder.h"
#include "exec/job_report.h"
#include "explain/job_parts.h"
#include "gpudiag/commands.h"
#include "recording/format.h"
#include "rules/codes.h"
#include "rules/diagnose.h"

#include "run/run_report.h"

namespace gpudiag {
namespace {

// Finding nothing is a pass only when the evidence is whole and the program is not known to have failed.
std::optional<Finding> doubt_about(const ProcessEvidence& evidence) {
  Finding doubt{.code = code::kIncomplete};
  if (!evidence.gaps.empty()) {
    doubt.message = "what there is of the evidence shows no failure, but some is missing";
  } else if (evidence.outcome && !evidence.outcome->succeeded()) {
    doubt.message = fmt::format("the program {}, and the evidence shows no GPU failure",
                                words::ending(*evidence.outcome));
  } else {
    return std::nullopt;
  }
  return doubt;
}

Report report_process(const ProcessEvidence& evidence) {
  Report report{.findings = diagnose(evidence),
                .tool_version = std::string(tool_version()),
                .time = words::utc(std::chrono::system_clock::now()),
                .evidence = EvidenceSummary{.used = evidence.used, .missing = evidence.gaps}};
  if (const std::optional<Dump>& dump = evidence.dump; dump && dump->gpu)
    report.node = {.driver = dump->driver, .gpus = {*dump->gpu}};
  if (!report.findings.empty()) {
    const Finding& root = report.findings[0];
    const bool open =
        code::kIncomplete == root.code ||
        (evidence.dump && !evidence.witnessed.stalled_seconds && code::kKernelUnfinished == root.code);
    report.verdict = verdict_from(root, open ? Status::unknown : Status::fail);
    if (root.warning) report.verdict.status = Status::warn;
  } else if (const std::optional<Finding> doubt = doubt_about(evidence)) {
    report.findings.push_back(*doubt);
    report.verdict = verdict_from(*doubt, Status::unknown);
  } else {
    const bool checked = !evidence.value_checks.empty() || !evidence.line_checks.empty();
    report.verdict.summary = checked ? "no GPU failure was recorded, and the results are right"
                                     : "no GPU failure was recorded; the results were not checked";
  }
  return report;
}

Result<Report> explain_folder(const fs::path& folder) {
  if (is_there(folder / kManifestFile)) {
    const Result<Manifest> manifest = read_manifest(folder);
    if (!manifest) return manifest.error();
    return report_run(folder, *manifest);
  }
  if (is_there(folder / process_file::kProcess)) return report_process(read_process_folder(folder));
  if (is_there(folder / job_file::kJob)) return explain_job(folder);
  return explain_job_parts(folder);
}

Result<Report> explained(Result<Report> report) {
  if (report) report->command = "explain";
  return report;
}

Result<Report> explain_file(const fs::path& path, const SourceMap& map) {
  const Result<MappedFile> file = MappedFile::open(path);
  if (!file) return file.error();
  const std::string_view bytes = file->bytes();
  if (bytes.empty()) return Error{fmt::format("`{}` is empty", path.string())};
  if (may_be_dump(bytes) || bytes.starts_with(format::kMagic)) {
    const Result<ProcessEvidence> evidence =
        may_be_dump(bytes) ? read_lone_dump(path, map) : read_lone_recording(path);
    return evidence ? explained(report_process(*evidence)) : evidence.error();
  }
  if (bytes.substr(0, 64).find('{') == std::string_view::npos) {
    return Error{fmt::format("`{}` is not a GPU core dump, an evidence folder, a recording or a JSON report",
                             path.string())};
  }
  Result<Report> report = parse_report(bytes);  // It comes back as it was written, command and all.
  if (!report) return Error{fmt::format("cannot read `{}`: {}", path.string(), report.error().message)};
  return report;
}

}  // namespace

Result<Report> explain(const ExplainOptions& options) {
  if (type_of(options.input) != fs::file_type::directory)
    return explain_file(options.input, options.source_map);
  Result<Report> report = explained(explain_folder(options.input));
  if (report && report->evidence) report->evidence->folder = options.input;
  return report;
}

}  // namespace gpudiag
