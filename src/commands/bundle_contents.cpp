#include "commands/bundle_contents.h"

#include "base/json_mapping.h"
#include "commands/input_kinds.h"
#include "knowledge/secret_labels.h"
#include "model/capture_folder.h"
#include "read/log/log_file.h"
#include "read/stored/key_file.h"
#include "redact/excerpt_choice.h"

namespace gpudiag {
namespace {

constexpr std::size_t kOwnFiles = 8;
constexpr std::uint64_t kOwnBytes = std::uint64_t{64} << 20U;

// The output of a job or of a node, as schedulers, daemons and gpudiag name it. Any ".txt" would be too much.
const Pattern kNameOfALog =
    R"((?i)(?:\.(?:log|out|err|stdout|stderr|journal|[oe]\d+)|^xids\.jsonl|^(?:syslog|messages))"
    R"(|(?:^|[-_.])(?:dmesg|stdout|stderr|journal|nvidia-smi|log)(?:[-_][\w.-]*)?(?:\.txt)?))"
    R"((?:[-.]\d+)*(?:\.old)?(?:\.(?:gz|xz|zst))?$)";
const Pattern kNameOfAReproducer = R"(\.(?:F90|f90|c|cpp|cu)$)";
const Pattern kStartOfOwnJson = R"re(^\W*\{\s*"(?:schema|evidence|bundle)_version")re";

bool is_own_json(const Json& json) {
  const bool is_report = json.contains("schema_version") && json.contains("verdict");
  return is_report || json.contains("evidence_version") || json.contains("bundle_version");
}

// Where nothing failed on a GPU, a verdict may still quote a line, such as how the job ended.
std::vector<LogQuote> quotes_in(std::string_view summary) {
  constexpr std::size_t kShortestQuote = 12;
  std::vector<LogQuote> quotes;
  const std::vector<std::string_view> parts = words::split(summary, '`');
  for (std::size_t i = 1; i < parts.size(); i += 2) {
    if (parts[i].size() >= kShortestQuote) quotes.push_back({.text = std::string(parts[i])});
  }
  return quotes;
}

// A file that may go in.
struct Candidate {
  fs::path path;
  fs::path name;                          // Within the bundle's `logs` or `evidence`.
  bool is_found = false;                  // The user named only its folder.
  FolderKind within = FolderKind::plain;  // The kind of evidence that it is part of.
};

class Packer {
 public:
  Packer(const BundleOptions& options, const SpooledInputs& spooled, const Report& report)
      : options_(options), spooled_(spooled), summary_(report.verdict.summary) {
    for (const Finding& finding : report.findings) {
      if (finding.log) quotes_[finding.log->file].push_back(*finding.log);
      for (const LogQuote& quote : finding.knock_on_errors) quotes_[quote.file].push_back(quote);
    }
    if (report.findings.empty()) in_the_verdict_ = quotes_in(summary_);
  }

  void take(const Candidate& file) {
    if (const Result<> taken = try_to_take(file); !taken)
      contents.left_out.push_back({file.name, taken.error().message});
  }

  BundleContents contents;

 private:
  using enum BundleItem::Treatment;

  // Each of these returns why it left the file out.
  Result<> try_to_take(const Candidate& file) {
    const fs::path& path = file.path;
    std::error_code code;
    if (is_same_file(path, options_.output)) return {};
    // A link in a folder of evidence may lead to anything.
    if (file.within != FolderKind::plain && fs::is_symlink(path, code)) return Error{"it is a link"};
    if (type_of(path) == fs::file_type::directory) return take_folder(file);
    if (type_of(path) != fs::file_type::regular) return Error{"it is not a regular file"};
    // A capture runs only with its report as it was written.
    if (file.within == FolderKind::capture &&
        (options_.include_captures || path.filename() != capture_file::kReport)) {
      if (!is_part_of(file.within, path)) return Error{"it is no part of the capture that it lies in"};
      if (options_.include_captures) return copy(path, "evidence" / file.name, untouched);
      return Error{"a capture holds the program's code and data, and `--include-captures` adds it"};
    }
    if (path.extension() == ".check")
      return Error{"it holds the program's data; what was measured of it is included"};
    Result<InputStream> stream = InputStream::open(path);
    if (!stream) return stream.error();
    return stream->block().empty() ? Result<>() : take_file(file, *stream);
  }

  Result<> take_folder(const Candidate& folder) {
    const bool is_evidence_itself = folder.within == FolderKind::plain;
    if (!is_evidence_itself && folder.path.filename().string().starts_with('.'))
      return Error{"it is a hidden folder"};
    const FolderKind kind =
        is_evidence_itself || is_capture_folder(folder.path) ? kind_of_folder(folder.path) : folder.within;
    for (const fs::path& path : files_in(folder.path))
      take({path, folder.name / path.filename(), true, kind});
    return {};
  }

  Result<> take_file(const Candidate& file, InputStream& stream) {
    const fs::path place = "evidence" / file.name;
    if (is_key(stream.block())) return Error{"it is a key to stand-ins"};
    switch (file.path.extension() == ".jsonl" ? FileKind::log : kind_of_file(stream.block(), file.path)) {
      case FileKind::dump:
        if (file.is_found && !might_be_evidence(file.path)) return Error{"it is a binary file"};
        if (options_.include_dumps) return copy(file.path, place, untouched);
        return Error{
            "a core dump holds compiled code and register values; the facts read from it are in the report, "
            "and `--include-dumps` adds it"};
      case FileKind::recording:
        return copy(file.path, place, masked);
      case FileKind::json:
        return take_json(file, stream);
      case FileKind::flight_record:
        return Error{"it is a Flight Recorder dump; what was read from it is in the report"};
      case FileKind::archive:
        return Error{"it is an archive; the findings in it are in the report"};
      default:
        return take_log(file, stream);
    }
  }

  Result<> take_json(const Candidate& file, InputStream& stream) {
    const Error foreign{"it is JSON, but none of gpudiag's"};
    if (stream.block().find("_version\"") == std::string_view::npos) return foreign;
    const fs::path name =
        "evidence" / (stream.is_compressed() ? fs::path(file.name).replace_extension() : file.name);
    std::string text = stream.rest(kMostOwnJsonBytes);
    const Result<Json> parsed = parse_json(text, kMostOwnJsonBytes);
    if (parsed) return is_own_json(*parsed) ? add({{name, std::move(text)}, json}) : foreign;
    // gpudiag's own that was cut off, or has a log after it, is still text.
    const bool is_damaged = kStartOfOwnJson.occurs_in(text) && !Json::accept(text);
    return is_damaged ? add_excerpt(file.path, name) : parsed.error();
  }

  Result<> take_log(const Candidate& file, const InputStream& stream) {
    if (file.is_found && !is_needed(file))
      return Error{"no finding rests on it, and it is not named like a log; name it to have it included"};
    const bool is_quoted = quotes_.contains(reported_name(spooled_, file.path));
    const bool is_text = check_text(stream.block()) || (is_quoted && stream.block().starts_with('\0'));
    if (is_packed(stream.block())) return Error{"it is an archive; the findings in it are in the report"};
    if (file.within == FolderKind::plain && !is_text) return Error{"it is a binary file"};
    const fs::path name = stream.is_compressed() ? fs::path(file.name).replace_extension() : file.name;
    return add_excerpt(file.path, (file.within == FolderKind::plain ? "logs" : "evidence") / name);
  }

  [[nodiscard]] bool is_needed(const Candidate& file) const {
    const std::string reported = reported_name(spooled_, file.path);
    if (quotes_.contains(reported) || summary_.find(reported) != std::string::npos) return true;
    const std::string name = file.path.filename();
    if (name.starts_with('.') || classify_label(file.path.stem().string()) > SecretLabel::doubtful)
      return false;
    return kNameOfALog.occurs_in(name) ||
           (file.within == FolderKind::run && kNameOfAReproducer.occurs_in(name));
  }

  Result<> add_excerpt(const fs::path& path, const fs::path& name) {
    const auto own = quotes_.find(reported_name(spooled_, path));
    const std::vector<LogQuote>& quotes = own == quotes_.end() ? in_the_verdict_ : own->second;
    Result<InputStream> first = InputStream::open(path);
    if (!first) return first.error();
    const std::vector<Stretch> chosen = choose_excerpt(bytes_of(*first), quotes);
    Result<InputStream> second = InputStream::open(path);
    if (!second) return second.error();
    return add({{name}, excerpt, Excerpt(bytes_of(*second), chosen)});
  }

  Result<> copy(const fs::path& path, const fs::path& name, BundleItem::Treatment treatment) {
    const Result<MappedFile> file = MappedFile::open(path);
    if (!file) return file.error();
    if (const Result<> room = check_room(file->bytes().size()); !room) return room;
    return add({{name, std::string(file->bytes())}, treatment});
  }

  [[nodiscard]] Result<> check_room(std::uint64_t size_bytes) const {
    if (contents.items.size() + kOwnFiles >= kMostBundleFiles ||
        bytes_ + size_bytes + kOwnBytes > kMostBundleBytes)
      return Error{"a bundle holds at most 1 GiB and 20,000 files"};
    return {};
  }

  Result<> add(BundleItem item) {
    const std::uint64_t size_bytes = item.file.bytes.size() + item.excerpt.size_bytes();
    if (const Result<> room = check_room(size_bytes); !room) return room;
    bytes_ += size_bytes;
    contents.items.push_back(std::move(item));
    return {};
  }

  const BundleOptions& options_;
  const SpooledInputs& spooled_;
  std::string summary_;
  std::map<std::string, std::vector<LogQuote>> quotes_;  // By their files.
  std::vector<LogQuote> in_the_verdict_;                 // Of any file.
  std::uint64_t bytes_ = 0;
};

// Its own name for a file that the user named, so that no path leads out of the bundle.
fs::path name_within(const Input& input) {
  const fs::path whole = fs::absolute(input.path).lexically_normal();
  if (input.is_found && input.name != input.path) return input.name;
  return whole.has_filename() ? whole.filename() : whole.parent_path().filename();
}

}  // namespace

BundleContents choose_contents(const BundleOptions& options, const SpooledInputs& spooled,
                               const Inputs& inputs, const Report& report) {
  Packer packer(options, spooled, report);
  for (const Unread& skipped : inputs.skipped)
    packer.contents.left_out.push_back({skipped.gap.what, skipped.gap.why});
  std::set<fs::path> names;
  for (const Input& input : inputs.inputs) {
    if (input.in_evidence) continue;
    fs::path name = name_within(input);
    if (!names.insert(name).second) name = std::to_string(&input - inputs.inputs.data()) / name;
    packer.take({input.path, name, input.is_found});
  }
  return std::move(packer.contents);
}

}  // namespace gpudiag
