// Makes a bundle: explains the inputs, chooses from them, redacts what was chosen, and writes it.
#include "base/words.h"
#include "commands/bundle_contents.h"
#include "commands/input_learning.h"
#include "model/json/common_fields.h"
#include "read/recording/reader.h"
#include "redact/json_redaction.h"

namespace gpudiag {
namespace {

using Treatment = BundleItem::Treatment;

void learn_from_item(Redactor& redactor, const BundleItem& item) {
  redactor.expect(item.file.name);
  redactor.learn_log(item.file.name);
  if (item.treatment == Treatment::json) learn_json(redactor, OrderedJson::parse(item.file.bytes));
  if (item.treatment == Treatment::masked) redactor.masked(item.file.bytes);
  item.excerpt.announce_to(redactor);
}

void redact_item(Redactor& redactor, BundleItem& item) {
  BundleFile& file = item.file;
  file.name = redactor.text(file.name);
  if (item.treatment == Treatment::excerpt) file.bytes = std::exchange(item.excerpt, {}).text(&redactor);
  if (item.treatment == Treatment::masked) file.bytes = redactor.masked(without_cells(std::move(file.bytes)));
  if (item.treatment != Treatment::json) return;
  OrderedJson json = OrderedJson::parse(file.bytes);
  redact_json(redactor, json);
  file.bytes = json_text(json);
}

// Nothing is redacted until all has been learned from. Returns the redacted report.
Result<Report> redact_all(const RedactOptions& redaction, const ExplainOptions& given, const Inputs& inputs,
                          const Report& report, BundleContents& contents) {
  Result<Redactor> redactor = Redactor::open(redaction, report);
  if (!redactor) return redactor.error();
  OrderedJson json = OrderedJson::parse(render_json(report));
  learn_json(*redactor, json);
  for (const BundleItem& item : contents.items) learn_from_item(*redactor, item);
  learn_from_inputs(*redactor, given, inputs);

  for (BundleItem& item : contents.items) redact_item(*redactor, item);
  for (Gap& gap : contents.left_out)
    gap = {redactor->text(gap.what), redactor->text(gap.why, TextKind::field)};
  return redacted_report(*redactor, std::move(json));
}

std::deque<BundleFile> finished_files(const Report& report, std::deque<BundleItem> items) {
  std::deque<BundleFile> files = {{std::string(kBundleReport), render_json(report)},
                                  {"summary.md", render(report, Format::markdown)},
                                  {"report.html", render(report, Format::html)}};
  if (report.node) files.push_back({"node.json", json_text(mapping::write(*report.node))});
  // Two names may have differed only in a secret.
  std::set<std::string> names;
  for (BundleItem& item : items) {
    if (!names.insert(item.file.name).second) item.file.name += fmt::format(".{}", files.size());
    files.push_back(std::move(item.file));
  }
  return files;
}

void add_values(const std::vector<Finding>& findings, std::set<std::string>& values) {
  for (const Finding& finding : findings) {
    const BadValue value = finding.value.value_or(BadValue());
    if (value.index) values.insert("the index " + words::signed_number(*value.index));
    if (value.pointer) values.insert("the pointer " + words::hex(value.pointer->value));
  }
}

// In any report among the files. The bundle's own may have merged the finding that quotes one.
std::vector<std::string> quoted_values(const std::deque<BundleFile>& files) {
  std::set<std::string> values;
  for (const BundleFile& file : files) {
    const Result<Report> report = file.name.ends_with(".json") ? parse_report(file.bytes) : Error();
    if (!report) continue;
    add_values(report->findings, values);
    for (const CaseResult& each : report->cases) add_values(each.findings, values);
  }
  return {values.begin(), values.end()};
}

}  // namespace

Result<Bundled> make_bundle(const BundleOptions& options) {
  if (const Result<> usable = check_report_path(options.output); !usable) return usable.error();
  RedactOptions redaction = options.redact.value_or(RedactOptions());
  if (redaction.key.empty() && !is_stream(options.output))
    redaction.key = options.output.string() + ".key.json";
  ExplainOptions given = options.inputs;
  given.output = options.output;
  if (const Result<> safe = check_not_replaced(options.output, paths_in(given), redaction.key); !safe)
    return safe.error();
  const Result<SpooledInputs> spooled = spool_streams(given);
  if (!spooled) return spooled.error();
  const Result<Inputs> inputs = list_inputs(spooled->options);
  if (!inputs) return inputs.error();
  if (!is_there(spooled->options.input)) return file_error("read", given.input);
  Result<Report> report = explain_spooled(*spooled);
  if (!report) return report.error();

  BundleContents contents = choose_contents(options, *spooled, *inputs, *report);
  Bundled bundled;
  if (options.redact) {
    report = redact_all(redaction, spooled->options, *inputs, *report, contents);
    if (!report) return report.error();
    bundled.key = redaction.key;
  } else {
    for (BundleItem& item : contents.items) {
      if (item.treatment == Treatment::excerpt) item.file.bytes = item.excerpt.text(nullptr);
    }
  }
  const std::deque<BundleFile> files = finished_files(*report, std::move(contents.items));
  bundled.values = quoted_values(files);
  const Readers readers = options.include_captures ? Readers::owner_only : Readers::as_before;
  if (const Result<> written =
          write_bundle(options.output, files, contents.left_out, bundled.values, readers);
      !written)
    return written.error();
  for (const BundleFile& file : files) bundled.included.push_back(file.name);
  bundled.included.emplace_back(kBundleManifest);
  bundled.left_out = std::move(contents.left_out);
  bundled.report = std::move(*report);
  return bundled;
}

}  // namespace gpudiag
