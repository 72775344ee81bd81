#include "commands/inputs.h"

#include <elf.h>
#include <fmt/format.h>

#include "base/json_mapping.h"
#include "base/pattern.h"
#include "contract/recording_format.h"
#include "diagnose/cases/run_report.h"
#include "diagnose/health/node_health.h"
#include "diagnose/job/job_report.h"
#include "diagnose/process/process_report.h"
#include "read/dump/dump_file.h"
#include "read/log/log_file.h"
#include "read/stored/bundle_archive.h"
#include "read/stored/process_folder.h"

namespace gpudiag {
namespace {

constexpr int kDeepest = 4;  // Enough for a pattern such as %j/%h/%r.

// A report, or a file of the job's own, may have the same name. One that is damaged still counts.
bool holds(const fs::path& folder, std::string_view name) {
  const Result<MappedFile> file = MappedFile::open(folder / name);
  const Result<Json> json = file ? parse_json(file->bytes()) : file.error();
  return json ? json->contains("evidence_version") : is_there(folder / name);
}

bool is_evidence(const fs::path& folder) {
  return holds(folder, kManifestFile) || holds(folder, job_file::kJob) ||
         is_there(folder / process_file::kProcess) || is_there(folder / kCheckFile) ||
         is_bundle_folder(folder);
}

void find_inputs(const fs::path& root, const fs::path& folder, int depth, std::vector<Input>& inputs) {
  for (const fs::path& path : files_in(folder)) {
    std::error_code code;
    // A `.part` is a report that is still being written.
    if (path.filename().string().starts_with('.') || path.extension() == ".part" ||
        path.string().ends_with(".key.json"))
      continue;
    if (type_of(path) == fs::file_type::regular
            ? fs::file_size(path, code) != 0 || path.extension() == ".json"
            : is_evidence(path)) {
      inputs.push_back({path, path.lexically_relative(root), true});
    } else if (depth < kDeepest && fs::is_directory(fs::symlink_status(path, code))) {
      find_inputs(root, path, depth + 1, inputs);
    }
  }
}

Result<Report> read_evidence(const fs::path& folder) {
  if (holds(folder, kManifestFile)) {
    const Result<Manifest> manifest = read_manifest(folder);
    if (!manifest) return manifest.error();
    return report_run(folder, *manifest);
  }
  if (is_there(folder / kCheckFile)) {
    const Result<CheckEvidence> evidence = read_check_evidence(folder);
    return evidence ? Result(report_check(*evidence)) : evidence.error();
  }
  if (is_there(folder / process_file::kProcess)) return report_process(read_process_folder(folder));
  return explain_job(folder);
}

// A log may be lines of JSON too, but then each is whole and most have a text.
bool is_json_document(std::string_view start, const fs::path& path) {
  if (!contains_pattern(start.substr(0, 256), R"(^(?:\xef\xbb\xbf)?\s*\{)")) return false;
  const std::size_t line_end = start.find('\n');
  const bool many_objects = line_end != std::string_view::npos && start.substr(line_end).starts_with("\n{");
  if (many_objects) return false;
  if (start.find("\"schema_version\"") != std::string_view::npos) return true;
  return !contains_pattern(start.substr(0, line_end), R"re("(?:log|MESSAGE|message|msg)":)re") &&
         (path.extension() == ".json" || contains_pattern(start, R"(^\W*\{(?s:.*)\}\s*$)"));
}

// Such a page repeats a report, which may since have been overtaken.
bool is_own_page(std::string_view start) {
  return contains_pattern(
      start.substr(0, 8192),
      R"(^(?:## gpudiag|# HELP gpudiag_|<(?s:.*)<(?:title>gpudiag:|testsuite name="gpudiag\.)))");
}

Result<Report> read_report(InputStream& stream) {
  const std::string text = stream.rest(kMostJsonBytes);
  return stream.problem().empty() ? parse_report(text) : Error{stream.problem()};
}

Result<ReadInput> as(InputKind kind, Result<Report> report) {
  if (!report) return report.error();
  return ReadInput{kind, std::move(*report)};
}

}  // namespace

Result<std::vector<Input>> list_inputs(const ExplainOptions& options) {
  std::vector<fs::path> paths = options.more_inputs;
  paths.insert(paths.begin(), options.input);
  std::vector<Input> inputs;
  std::set<fs::path> seen;
  for (const fs::path& path : paths) {
    if (!seen.insert(path.lexically_normal()).second) continue;
    const std::size_t before = inputs.size();
    if (path == "-" || type_of(path) != fs::file_type::directory || is_evidence(path)) {
      inputs.push_back({path, path});
    } else {
      find_inputs(paths.size() == 1 ? path : "", path, 1, inputs);
    }
    if (inputs.size() == before && access(path.c_str(), R_OK | X_OK) != 0) return file_error("read", path);
    if (inputs.size() == before)
      return Error{fmt::format("`{}` holds no evidence or report, and no log", path.string())};
  }
  for (Input& input : inputs) {
    if (input.name.empty()) input.name = input.path;
  }
  return inputs;
}

InputKind kind_of(std::string_view start, const fs::path& path) {
  if (start.starts_with(ELFMAG)) return InputKind::dump;
  if (start.starts_with(format::kMagic)) return InputKind::recording;
  if (is_tar(start)) return InputKind::bundle;
  return is_json_document(start, path) ? InputKind::report : InputKind::log;
}

Result<ReadInput> read_input(const Input& input, const ExplainOptions& options, EventTally& logs) {
  const fs::path& path = input.path;
  if (is_bundle_folder(path)) return read_input({path / kBundleReport}, options, logs);
  if (path != "-" && type_of(path) == fs::file_type::directory)
    return as(InputKind::evidence, read_evidence(path));
  Result<InputStream> stream = InputStream::open(path);
  if (!stream) return unreadable(path, stream.error());
  const std::string_view start = stream->block();
  if (start.empty()) return unreadable(path, {"it is empty"});

  const InputKind kind = kind_of(start, path);
  if (kind == InputKind::dump) {
    Result<Dump> dump = read_dump_file(path, *stream);
    if (!dump) return dump.error();
    return as(InputKind::dump, report_process(lone_dump(std::move(*dump), path, options.source_map)));
  }
  if (kind == InputKind::recording) {
    const Result<ProcessEvidence> evidence = read_lone_recording(path);
    return as(InputKind::recording, evidence ? Result(report_process(*evidence)) : evidence.error());
  }
  if (kind != InputKind::log) {
    Result<Report> report = kind == InputKind::bundle ? read_bundle(*stream) : read_report(*stream);
    return as(InputKind::report, report ? std::move(report) : unreadable(path, report.error()));
  }
  if (input.is_found && is_own_page(start)) return ReadInput();
  if (const Result<> read = read_log(path, *stream, logs, options.on_progress); !read)
    return unreadable(path, read.error());
  return ReadInput{.problem = stream->problem()};
}

}  // namespace gpudiag
