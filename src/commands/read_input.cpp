#include "commands/read_input.h"

#include <algorithm>

#include "base/json_mapping.h"
#include "commands/input_kinds.h"
#include "commands/job_evidence.h"
#include "commands/read_archive.h"
#include "diagnose/pipeline.h"
#include "model/capture_folder.h"
#include "read/dump/dump_file.h"
#include "read/log/log_file.h"
#include "read/log/ras_json.h"
#include "read/stored/bundle_archive.h"
#include "read/stored/check_folder.h"
#include "read/stored/key_file.h"
#include "read/stored/process_folder.h"
#include "read/stored/run_folder.h"

namespace gpudiag {
namespace {

ReadInput as_report(Report report, bool is_saved) {
  ReadInput read{.is_saved_report = is_saved};
  read.reports.push_back(std::move(report));
  return read;
}

ReadInput as_skipped(const Input& input, std::string why) {
  return {.unread = {{{input.name, std::move(why), true}}}};
}

bool tells_more_than_its_captures(const LogEvidence& log) {
  const auto is_telling = [](const LogMark& mark) {
    return mark.kind == MarkKind::bug_report || mark.kind == MarkKind::killed;
  };
  return !log.events.empty() || !log.gaps.empty() || !log.ras.empty() ||
         std::ranges::any_of(log.marks, is_telling);
}

ReadInput as_log(const Input& input, ReadLog log) {
  ReadInput read;
  add_log(input, std::move(log), read);
  return read;
}

Result<ReadInput> read_captured_launch(const fs::path& folder, const ExplainOptions& options) {
  const fs::path report = folder / capture_file::kReport;
  if (is_there(report)) return read_input({report, report}, options);
  const Result<LaunchCapture> capture = read_capture(folder);
  if (!capture) return capture.error();
  if (capture->has_failure)
    return file_error("read", report, std::make_error_code(std::errc::no_such_file_or_directory));
  return as_report(
      {.verdict = {Status::unknown, Blame::undetermined,
                   "no fault was recorded for the launch in this capture; `gpudiag run` launches it again"},
       .tool_version = std::string(tool_version())},
      false);
}

Result<ReadInput> read_folder(const fs::path& folder, const ExplainOptions& options) {
  switch (kind_of_folder(folder)) {
    case FolderKind::bundle:
      return read_input({folder / kBundleReport, folder / kBundleReport}, options);
    case FolderKind::capture:
      return read_captured_launch(folder, options);
    case FolderKind::relaunch:
      return read_input({folder / kRelaunchReport, folder / kRelaunchReport}, options);
    case FolderKind::run: {
      Result<Manifest> manifest = read_manifest(folder);
      if (!manifest) return manifest.error();
      return as_report(diagnose({.run = read_run_evidence(folder, std::move(*manifest))}), false);
    }
    case FolderKind::check: {
      Result<CheckEvidence> check = read_check_evidence(folder);
      if (!check) return check.error();
      return as_report(diagnose({.check = std::move(*check)}), false);
    }
    case FolderKind::process:
      return ReadInput{.job = lone_process(read_process_folder(folder))};
    default:
      Result<JobEvidence> job = read_job_evidence(folder);
      if (!job) return job.error();
      return ReadInput{.job = std::move(*job)};
  }
}

// What is no report as a whole may hold some, with other output after them. Another program's JSON is read as
// a log if it has the keys of one or an error, or lies in a folder.
Result<ReadInput> read_json(const Input& input, InputStream& stream, const ExplainOptions& options) {
  const bool may_be_ours = stream.block().find("\"schema_version\"") != std::string_view::npos ||
                           stream.block().find("\"findings\"") != std::string_view::npos;
  if ((input.is_found || is_json_of_a_log(stream.block())) && !may_be_ours && !stream.is_last_block()) {
    Result<ReadLog> log = read_log(input.path, stream, options.on_progress);
    if (!log) return unreadable(input.path, log.error());
    return as_log(input, std::move(*log));
  }
  const std::string text = stream.rest(may_be_ours ? kMostOwnJsonBytes : kMostJsonBytes);
  if (!stream.problem().empty()) return unreadable(input.path, {stream.problem()});
  Result<Report> report =
      may_be_ours || text.size() <= kMostJsonBytes ? parse_report(text) : parse_json(text).error();
  if (report) return as_report(std::move(*report), true);
  if (text.size() > kMostOwnJsonBytes) return unreadable(input.path, report.error());

  ReadInput read = as_log(input, read_log_text(input.path, text));
  const bool is_a_log =
      !may_be_ours && (is_json_of_a_log(text) || read.logs.empty() || !read.logs[0].events.empty());
  const bool is_anothers = (input.is_found || is_a_log) && read.unread.empty() && Json::accept(text, true);
  if (read.reports.empty() && !is_anothers) return unreadable(input.path, report.error());
  return read;
}

Result<> add_flight_record(const Input& input, InputStream& stream, ReadInput& read) {
  Result<FlightRecord> record = read_flight_record(stream.rest(kMostFlightRecordBytes), input.name);
  if (!record) return record.error();
  read.flight.push_back(std::move(*record));
  return {};
}

// The text around the answers may be a log.
Result<> add_ras_json(const Input& input, InputStream& stream, ReadInput& read) {
  const std::string text = stream.rest(kMostRasJsonBytes);
  Result<std::vector<RasAnswer>> answers = read_ras_json(text, log_name(input.name));
  if (!answers) return answers.error();
  ReadLog log = read_log_text(input.path, text);
  log.log.ras = std::move(*answers);
  add_log(input, std::move(log), read);
  return {};
}

}  // namespace

void add_log(const Input& input, ReadLog log, ReadInput& read) {
  const bool is_only_captures = !log.captures.empty() && !tells_more_than_its_captures(log.log);
  for (Capture& capture : log.captures) {
    capture.file = log_name(input.name);
    capture.is_beside_a_log = !is_only_captures;
    read.captures.push_back(std::move(capture));
  }
  if (!is_only_captures) read.logs.push_back(std::move(log.log));
  for (Result<Report>& report : log.reports) {
    if (report) {
      read.reports.push_back(std::move(*report));
    } else {
      read.unread.push_back({{"a report in " + log_name(input.name), report.error().message}, true});
    }
  }
}

Result<> add_rank_states(FileKind kind, const Input& input, InputStream& stream, ReadInput& read) {
  return kind == FileKind::ras_json ? add_ras_json(input, stream, read)
                                    : add_flight_record(input, stream, read);
}

Result<ReadInput> read_input(const Input& input, const ExplainOptions& options) {
  const fs::path& path = input.path;
  if (path != "-" && type_of(path) == fs::file_type::directory) return read_folder(path, options);
  Result<InputStream> stream = InputStream::open(path);
  if (!stream) return unreadable(path, stream.error());
  const std::string_view start = stream->block();
  if (start.empty()) return unreadable(path, {"it is empty"});
  if (is_own_page(start, path)) {
    if (input.is_found) return as_skipped(input, "it is a page that gpudiag made");
    // Markdown has the headlines of the text report, which are read as in any log.
    if (!start.starts_with("## "))
      return unreadable(path, {"it is a page that gpudiag made; give the JSON report or the evidence"});
  }
  if (input.is_found && is_key(start)) return as_skipped(input, "it is a key to stand-ins");
  const bool is_blank =
      stream->is_last_block() && start.find_first_not_of(" \t\r\n") == std::string_view::npos;
  if (input.is_found && is_blank && path.extension() != ".json") return as_skipped(input, "it is empty");

  switch (const FileKind kind = kind_of_file(start, path)) {
    case FileKind::dump: {
      Result<Dump> dump = read_dump_file(path, *stream);
      if (!dump) return dump.error();
      return ReadInput{.job = lone_process(lone_dump(std::move(*dump), path, options.source_map))};
    }
    case FileKind::recording: {
      Result<ProcessEvidence> evidence = read_lone_recording(path);
      if (!evidence) return evidence.error();
      return ReadInput{.job = lone_process(std::move(*evidence))};
    }
    case FileKind::archive: {
      if (!is_bundle_archive(start)) return read_archive(input, *stream, options);
      Result<Report> report = read_bundle(*stream);
      if (!report) return unreadable(path, report.error());
      return as_report(std::move(*report), true);
    }
    case FileKind::flight_record:
    case FileKind::ras_json: {
      ReadInput read;
      if (const Result<> added = add_rank_states(kind, input, *stream, read); !added)
        return unreadable(path, added.error());
      return read;
    }
    case FileKind::json:
      return read_json(input, *stream, options);
    default:
      Result<ReadLog> log = read_log(path, *stream, options.on_progress);
      if (!log) return unreadable(path, log.error());
      return as_log(input, std::move(*log));
  }
}

}  // namespace gpudiag
