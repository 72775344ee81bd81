#include "commands/input_kinds.h"

#include <elf.h>

#include "base/bytes.h"
#include "base/json_mapping.h"
#include "base/pattern.h"
#include "contract/recording_format.h"
#include "model/capture_folder.h"
#include "read/flight/flight_record.h"
#include "read/log/log_file.h"
#include "read/log/ras_json.h"
#include "read/stored/bundle_archive.h"
#include "read/stored/check_folder.h"
#include "read/stored/job_folder.h"
#include "read/stored/process_folder.h"
#include "read/stored/run_folder.h"

namespace gpudiag {
namespace {

const Pattern kObjectStart = R"(^(?:\xef\xbb\xbf)?\s*\{)";
const Pattern kTextKey = R"re("(?:log|MESSAGE|message|msg)":)re";
const Pattern kKeyOfALog =
    R"re("(?:log|MESSAGE|@?message|msg|textPayload|jsonPayload|logEvents|stdout|stderr|nbformat)" ?:)re";
const Pattern kWholeObject = R"(^\W*\{(?s:.*)\}\s*$)";
const Pattern kOwnPage =
    R"(^(?:## gpudiag|# HELP gpudiag_|<(?s:.*)<(?:title>gpudiag:|testsuite name="gpudiag\.)))";

// With what rotating, packing or a write that was cut off adds.
const Pattern kEvidenceName =
    R"((?i)(?:\.(?:log|txt|out|err|stdout|stderr|json|jsonl|journal|nvcudmp|[oe]\d+)|^(?:syslog|dmesg|messages|stdout|stderr|recording\.bin)))"
    R"((?:[-.]\d+)*(?:\.(?:old|bak|prev|orig))?(?:\.(?:gz|xz|zst|bz2|lz4|zip|7z|part))?$)";
const Pattern kDumpName = R"(\.(?:core|nvcudmp)(?:\.(?:gz|xz|zst|bz2|lz4|zip|7z|part))?$)";
const Pattern kDataName =
    R"((?i)\.(?:pt|pth|pt2|ckpt|safetensors|distcp|gguf|onnx|engine|keras|nemo|h5|hdf5|nc|npy|npz|pkl|pickle|parquet|arrow)"
    R"(|tfrecords?|png|jpe?g|gif|pdf|xlsx|docx|pptx|wav|mp4|so|a|o|cubin|fatbin|pyc|whl|jar)(?:\.tar|\.gz|\.xz|\.zst|\.bz2)?$)";
// PyTorch's checkpoints and NumPy's arrays are zip files, whose first entry tells.
const Pattern kPackedData = R"((?s)^PK\x03\x04.{26}[^\x00]{0,255}?(?:data\.pkl|\.npy))";

// A report, or a file of the job's own, may have the same name. One that is damaged still counts.
bool holds(const fs::path& folder, std::string_view name) {
  const Result<MappedFile> file = MappedFile::open(folder / name);
  constexpr std::string_view kUsualStart = "{\n  \"evidence_version\":";
  if (file && file->bytes().starts_with(kUsualStart)) return true;  // A job may have thousands to look at.
  const Result<Json> json = file ? parse_json(file->bytes()) : file.error();
  return json ? json->contains("evidence_version") : is_there(folder / name);
}

// A log may be lines of JSON too, but then each is whole and most have a text.
bool is_json_document(std::string_view start, const fs::path& path) {
  if (!kObjectStart.occurs_in(start.substr(0, 256))) return false;
  const std::size_t line_end = start.find('\n');
  const bool many_objects = line_end != std::string_view::npos && start.substr(line_end).starts_with("\n{");
  if (many_objects) return false;
  if (start.find("\"schema_version\"") != std::string_view::npos) return true;
  return !kTextKey.occurs_in(start.substr(0, line_end)) &&
         (path.extension() == ".json" || kWholeObject.occurs_in(start));
}

// A program, a library or a host's core dump is an ELF file too.
bool is_other_elf(std::string_view start) {
  const auto header = load<Elf64_Ehdr>(start);
  return start.size() >= sizeof header && (header.e_machine != EM_CUDA || header.e_type != ET_CORE);
}

}  // namespace

FileKind kind_of_file(std::string_view start, const fs::path& path) {
  if (start.starts_with(ELFMAG)) return FileKind::dump;
  if (start.starts_with(format::kMagic)) return FileKind::recording;
  if (is_flight_record(start, path)) return FileKind::flight_record;
  if (is_tar(start)) return FileKind::archive;
  if (is_ras_json(start)) return FileKind::ras_json;
  if (start.starts_with("PK\x03\x04") && !kPackedData.occurs_in(start) &&
      !kDataName.occurs_in(path.filename().string()))
    return FileKind::archive;
  return is_json_document(start, path) ? FileKind::json : FileKind::log;
}

FolderKind kind_of_folder(const fs::path& folder) {
  if (is_bundle_folder(folder)) return FolderKind::bundle;
  if (is_capture_folder(folder)) return FolderKind::capture;
  if (is_there(folder / kRelaunchReport)) return FolderKind::relaunch;
  if (holds(folder, kManifestFile)) return FolderKind::run;
  if (is_there(folder / kCheckFile)) return FolderKind::check;
  if (is_there(folder / process_file::kProcess)) return FolderKind::process;
  return holds(folder, job_file::kJob) ? FolderKind::job : FolderKind::plain;
}

bool is_part_of(FolderKind kind, const fs::path& entry) {
  const std::string name = entry.filename();
  const bool is_folder = type_of(entry) == fs::file_type::directory;
  switch (kind) {
    case FolderKind::plain:
      return false;
    case FolderKind::capture:
      return name == capture_file::kLaunch || name == capture_file::kCode || name == capture_file::kData ||
             name == capture_file::kReport;
    case FolderKind::relaunch:
      return is_folder || name == kRelaunchReport;
    case FolderKind::run:
      return is_folder || name == kManifestFile || name == job_file::kReport;
    case FolderKind::check:
      return name == kCheckFile || name == job_file::kReport;
    case FolderKind::process:
      return name == process_file::kProcess || name == process_file::kRecording ||
             name == process_file::kOutput || name == process_file::kErrors ||
             name.starts_with(process_file::kDump) || name.ends_with(".check") || name.ends_with(".part");
    case FolderKind::job:
      return name.starts_with(job_file::kJob) || name == job_file::kXids || name == job_file::kReport ||
             name == kSanitizerLog ||
             (is_folder && (name == job_file::kIncoming || name.starts_with(job_file::kProcessPrefix)));
    case FolderKind::bundle:
      return name == kBundleReport || name == kBundleManifest || name == "summary.md" ||
             name == "report.html" || name == "node.json" || name == "evidence" || name == "logs";
  }
  return false;
}

bool is_own_page(std::string_view start, const fs::path& path) {
  return kOwnPage.occurs_in(start.substr(0, 8192)) && !is_named_like_evidence(path);
}

bool is_named_like_a_dump(const fs::path& path) { return kDumpName.occurs_in(path.filename().string()); }

bool is_named_like_evidence(const fs::path& path) {
  return kEvidenceName.occurs_in(path.filename().string());
}

bool might_be_evidence(const fs::path& path) {
  if (is_named_like_evidence(path)) return true;
  if (kDataName.occurs_in(path.filename().string()) || type_of(path) != fs::file_type::regular) return false;
  const Result<InputStream> stream = InputStream::open(path);
  if (!stream || !stream->problem().empty()) return true;
  return might_be_evidence(path, stream->block());
}

bool is_bundle_archive(std::string_view start) {
  return is_tar(start) && start.substr(0, 100).find("gpudiag-bundle/") != std::string_view::npos;
}

bool is_json_of_a_log(std::string_view json) { return kKeyOfALog.occurs_in(json); }

bool might_be_evidence(const fs::path& path, std::string_view start) {
  if (is_named_like_evidence(path)) return true;
  if (kDataName.occurs_in(path.filename().string())) return false;
  if (start.starts_with(ELFMAG)) return !is_other_elf(start);
  if (is_packed(start)) return !kPackedData.occurs_in(start);
  return is_named_like_a_dump(path) || is_utf16(start) || kind_of_file(start, path) != FileKind::log;
}

}  // namespace gpudiag
