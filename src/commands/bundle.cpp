// Chooses what of the inputs goes into a bundle, and redacts it.
#include <fmt/format.h>

#include "base/scratch_folder.h"
#include "commands/input_kinds.h"
#include "commands/inputs.h"
#include "model/json/common_fields.h"
#include "read/log/log_file.h"
#include "read/stored/bundle_archive.h"
#include "read/stored/key_file.h"
#include "redact/excerpts.h"
#include "redact/redactor.h"

namespace gpudiag {
namespace {

constexpr std::size_t kOwnFiles = 8;
constexpr std::uint64_t kOwnBytes = std::uint64_t{64} << 20U;

enum class Treatment { json, text, masked, untouched };

struct Item {
  BundleFile file;
  Treatment treatment;
};

class Packer {
 public:
  Packer(const BundleOptions& options, const Report& report) : options_(options) {
    for (const Finding& finding : report.findings) {
      if (finding.log) quoted_[finding.log->file].insert(finding.log->line);
      for (const LogQuote& quote : finding.knock_on_errors) quoted_[quote.file].insert(quote.line);
    }
  }

  void take(const fs::path& path, const fs::path& name, bool in_evidence = false) {
    if (const Result<> taken = try_to_take(path, name, in_evidence); !taken)
      left_out.push_back({name, taken.error().message});
  }

  std::deque<Item> items;
  std::vector<Gap> left_out;

 private:
  // Each of these returns why it left the file out.
  Result<> try_to_take(const fs::path& path, const fs::path& name, bool in_evidence) {
    std::error_code code;
    if (is_same_file(path, options_.output)) return {};
    // A link in a folder of evidence may lead to anything.
    if (in_evidence && fs::is_symlink(path, code)) return Error{"it is a link"};
    if (type_of(path) == fs::file_type::directory) {
      for (const fs::path& file : files_in(path)) take(file, name / file.filename(), true);
      return {};
    }
    if (type_of(path) != fs::file_type::regular) return Error{"it is not a regular file"};
    if (path.extension() == ".check")
      return Error{"it holds the program's data; what was measured of it is included"};
    Result<InputStream> stream = InputStream::open(path);
    if (!stream) return stream.error();
    return stream->block().empty() ? Result<>() : take_file(path, name, *stream, in_evidence);
  }

  Result<> take_file(const fs::path& path, const fs::path& name, InputStream& stream, bool in_evidence) {
    const fs::path place = "evidence" / name;
    if (is_key(stream.block())) return Error{"it is a key to stand-ins"};
    switch (path.extension() == ".jsonl" ? FileKind::log : kind_of_file(stream.block(), path)) {
      case FileKind::dump:
        if (options_.include_dumps) return copy(path, place, Treatment::untouched);
        return Error{
            "a core dump holds compiled code and register values; the facts read from it are in the report, "
            "and `--include-dumps` adds it"};
      case FileKind::recording:
        return copy(path, place, Treatment::masked);
      case FileKind::json:
        if (stream.block().find("_version\"") == std::string_view::npos)
          return Error{"it is JSON, but none of gpudiag's"};
        return add(stream.is_compressed() ? place.parent_path() / place.stem() : place,
                   stream.rest(kMostOwnJsonBytes), Treatment::json);
      case FileKind::archive:
        return Error{"it is an archive; the findings in it are in the report"};
      default:
        break;
    }
    if (!in_evidence && !check_text(stream.block())) return Error{"it is a binary file"};
    const fs::path plain = stream.is_compressed() ? name.parent_path() / name.stem() : name;
    return add(in_evidence ? place : "logs" / plain, excerpt_of(stream, quoted_[log_name(path)]),
               Treatment::text);
  }

  Result<> copy(const fs::path& path, const fs::path& name, Treatment treatment) {
    const Result<MappedFile> file = MappedFile::open(path);
    return file ? add(name, file->bytes(), treatment) : file.error();
  }

  Result<> add(const fs::path& name, std::string_view bytes, Treatment treatment) {
    if (items.size() + kOwnFiles >= kMostBundleFiles || bytes_ + bytes.size() + kOwnBytes > kMostBundleBytes)
      return Error{"a bundle holds at most 1 GiB and 20,000 files"};
    bytes_ += bytes.size();
    items.push_back({{name, std::string(bytes)}, treatment});
    return {};
  }

  const BundleOptions& options_;
  std::map<std::string, std::set<std::uint64_t>> quoted_;
  std::uint64_t bytes_ = 0;
};

void redact_items(Redactor& redactor, Packer& packer) {
  for (auto& [file, treatment] : packer.items) {
    redactor.learn_text(file.name);
    if (treatment == Treatment::json) {
      // JSON that is damaged is still text.
      const OrderedJson json = OrderedJson::parse(file.bytes, nullptr, false);
      if (json.is_discarded()) treatment = Treatment::text;
      redactor.learn_json(json);
    }
    if (treatment == Treatment::text) redactor.learn_log(file.bytes);
    if (treatment == Treatment::masked) redactor.masked(file.bytes);
  }
  for (auto& [file, treatment] : packer.items) {
    if (file.name != kBundleReport) file.name = redactor.text(file.name);
    if (treatment == Treatment::text) file.bytes = redactor.text(file.bytes);
    if (treatment == Treatment::masked) file.bytes = redactor.masked(std::move(file.bytes));
    if (treatment != Treatment::json) continue;
    OrderedJson json = OrderedJson::parse(file.bytes);
    redactor.json(json);
    if (json.contains("schema_version")) json["redacted"] = true;
    file.bytes = json_text(json);
  }
  for (Gap& gap : packer.left_out) gap = {redactor.text(gap.what), redactor.text(gap.why)};
}

// Standard input and pipes can be read only once, and a bundle reads its inputs twice.
Result<> spool_streams(ExplainOptions& options, const fs::path& scratch) {
  for (std::size_t i = 0; i <= options.more_inputs.size(); ++i) {
    fs::path& path = i == 0 ? options.input : options.more_inputs[i - 1];
    if (path != "-" && type_of(path) != fs::file_type::fifo) continue;
    Result<InputStream> stream = InputStream::open(path);
    const fs::path copy = scratch / fmt::format("input-{}.log", i + 1);
    const Result<> saved = stream ? stream->save(copy, 64 * kMostBundleBytes) : stream.error();
    if (!saved) return unreadable(path, saved.error());
    path = copy;
  }
  return {};
}

// Its own name for a file that the user named, so that no path leads out of the bundle.
fs::path name_within(const Input& input) {
  const fs::path whole = fs::absolute(input.path).lexically_normal();
  if (input.is_found && input.name != input.path) return input.name;
  return whole.has_filename() ? whole.filename() : whole.parent_path().filename();
}

std::deque<BundleFile> finished_files(const Report& report, std::deque<Item> items) {
  std::deque<BundleFile> files = {{std::string(kBundleReport), render_json(report)},
                                  {"summary.md", render(report, Format::markdown)},
                                  {"report.html", render(report, Format::html)}};
  if (report.node) files.push_back({"node.json", json_text(mapping::write(*report.node))});
  items.pop_front();
  for (Item& item : items) files.push_back(std::move(item.file));
  return files;
}

}  // namespace

Result<Bundled> make_bundle(const BundleOptions& options) {
  if (const Result<> usable = check_report_path(options.output); !usable) return usable.error();
  const Result<ScratchFolder> scratch = ScratchFolder::create();
  if (!scratch) return scratch.error();
  RedactOptions redaction = options.redact.value_or(RedactOptions());
  if (redaction.key.empty() && !is_stream(options.output))
    redaction.key = options.output.string() + ".key.json";
  ExplainOptions given = options.inputs;
  given.output = options.output;
  if (const Result<> safe = check_not_replaced(options.output, paths_in(given), redaction.key); !safe)
    return safe.error();
  if (const Result<> spooled = spool_streams(given, scratch->path()); !spooled) return spooled.error();
  const Result<Inputs> inputs = list_inputs(given);
  if (!inputs) return inputs.error();
  if (!is_there(given.input)) return file_error("read", given.input);
  Result<Report> report = explain(given);
  if (!report) return report.error();

  Packer packer(options, *report);
  packer.items.push_back({{std::string(kBundleReport), render_json(*report)}, Treatment::json});
  std::set<fs::path> names;
  for (const Unread& skipped : inputs->skipped)
    packer.left_out.push_back({skipped.gap.what, skipped.gap.why});
  for (const Input& input : inputs->inputs) {
    if (input.in_evidence) continue;
    fs::path name = name_within(input);
    if (!names.insert(name).second) name = std::to_string(&input - inputs->inputs.data()) / name;
    packer.take(input.path, name);
  }
  Bundled bundled;
  if (options.redact) {
    Result<Redactor> redactor = Redactor::open(redaction);
    if (!redactor) return redactor.error();
    redact_items(*redactor, packer);
    if (const Result<> saved = redactor->save_key(); !saved) return saved.error();
    bundled.key = redaction.key;
  }
  report = parse_report(packer.items.front().file.bytes);
  if (!report) return report.error();
  const std::deque<BundleFile> files = finished_files(*report, std::move(packer.items));
  if (const Result<> written = write_bundle(options.output, files, packer.left_out); !written)
    return written.error();
  for (const BundleFile& file : files) bundled.included.push_back(file.name);
  bundled.included.emplace_back(kBundleManifest);
  bundled.left_out = std::move(packer.left_out);
  bundled.report = std::move(*report);
  return bundled;
}

}  // namespace gpudiag
