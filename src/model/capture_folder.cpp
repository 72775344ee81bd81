#include "model/capture_folder.h"

#include "base/sha256.h"
#include "model/json/common_fields.h"

namespace gpudiag {

void fields(auto& field, Is<MemorySpan> auto& span) {
  field("address", span.address);
  field("bytes", span.bytes);
}

void fields(auto& field, Is<CapturedVariable> auto& variable) {
  field("name", variable.name);
  field("offset", variable.offset);
  field("bytes", variable.bytes);
}

void fields(auto& field, Is<LaunchCapture> auto& capture) {
  field("tool_version", capture.tool_version);
  field("time", capture.time);
  field.always("is_from_the_fault", capture.is_from_the_fault);
  field.always("has_failure", capture.has_failure);
  field.always("kernel", capture.kernel);
  field("grid", capture.grid);
  field("block", capture.block);
  field("cluster", capture.cluster);
  field("shared_bytes", capture.shared_bytes);
  field("cooperative", capture.cooperative);
  field("stack_bytes", capture.stack_bytes);
  field("heap_bytes", capture.heap_bytes);
  field("left_out", capture.left_out);
  field("code_sha256", capture.code_sha256);
  field("data_sha256", capture.data_sha256);
  field("report_sha256", capture.report_sha256);
  field("argument_bytes", capture.argument_bytes);
  field("variables", capture.variables);
  field("saved", capture.saved);
  field("arrays", capture.arrays);
  field("mapped", capture.mapped);
}

namespace {

constexpr int kCaptureVersion = 1;
constexpr const char* kCaptureVersionKey = "capture_version";

constexpr const char* kOwnSumKey = "sha256";

// Of all its other keys, in order and without spaces, so that it does not matter how the file is laid out.
std::string own_sum_of(Json facts) {
  facts.erase(kOwnSumKey);
  return sha256(facts.dump());
}

Error damaged_capture(const fs::path& folder, std::string_view why) {
  return {fmt::format("the capture `{}` is damaged: {}; copy it again, as a whole", folder.string(), why)};
}

std::optional<std::string_view> misfit_in(const LaunchCapture& capture) {
  constexpr std::uint64_t kLargestArguments = 32'768;
  constexpr std::uint64_t kEndOfMemory = std::uint64_t{1} << 57U;
  const auto is_in_memory = [](const MemorySpan& span) {
    return span.bytes != 0 && span.address.value < kEndOfMemory && span.bytes < kEndOfMemory;
  };
  if (capture.argument_bytes > kLargestArguments) return "its arguments are longer than a kernel's can be";
  if (!std::ranges::all_of(capture.mapped, is_in_memory)) return "an allocation lies where no memory can";
  const std::vector<MemorySpan> mapped = joined_spans(capture.mapped);
  const auto is_mapped = [&](const MemorySpan& span) {
    const auto holder = std::ranges::upper_bound(mapped, span.address.value, {}, &MemorySpan::end);
    return is_in_memory(span) && holder != mapped.end() && holder->address.value <= span.address.value &&
           span.end() <= holder->end();
  };
  if (!std::ranges::all_of(capture.saved, is_mapped) || !std::ranges::all_of(capture.arrays, is_mapped))
    return "an array lies outside its allocations";
  return std::nullopt;
}

}  // namespace

bool is_capture_folder(const fs::path& folder) {
  const Result<MappedFile> file = MappedFile::open(folder / capture_file::kLaunch);
  return (file && file->bytes().find(kCaptureVersionKey) != std::string_view::npos) ||
         (is_there(folder / capture_file::kCode) && is_there(folder / capture_file::kData));
}

Result<> write_capture(const fs::path& folder, const LaunchCapture& capture) {
  OrderedJson json = {{kCaptureVersionKey, kCaptureVersion}};
  json.update(mapping::write(capture));
  json[kOwnSumKey] = own_sum_of(Json::parse(json_text(json)));
  return write_file(folder / capture_file::kLaunch, json_text(json), Readers::owner_only);
}

Result<LaunchCapture> read_capture(const fs::path& folder) {
  const fs::path path = folder / capture_file::kLaunch;
  const Result<MappedFile> file = MappedFile::open(path);
  if (!file) return file.error();
  const Result<Json> json = parse_json(file->bytes(), kMostOwnJsonBytes);
  if (!json) return unreadable(path, json.error());
  if (const Result<> known = check_version(*json, kCaptureVersionKey, kCaptureVersion, "a capture"); !known)
    return unreadable(path, known.error());
  Result<LaunchCapture> capture = from_json<LaunchCapture>(*json);
  if (!capture) return damaged_capture(folder, capture.error().message);
  if (const std::optional<std::string_view> misfit = misfit_in(*capture))
    return damaged_capture(folder, *misfit);
  if (json->value(kOwnSumKey, Json()) != own_sum_of(*json))
    return damaged_capture(folder, fmt::format("`{}` does not match its checksum", capture_file::kLaunch));
  return capture;
}

Result<std::optional<Finding>> check_capture(const fs::path& folder, const LaunchCapture& capture) {
  for (const auto& [name, sum] : {std::pair(capture_file::kCode, capture.code_sha256),
                                  {capture_file::kData, capture.data_sha256},
                                  {capture_file::kReport, capture.report_sha256}}) {
    if (name == capture_file::kReport && !capture.has_failure) return std::optional<Finding>();
    const Result<MappedFile> file = MappedFile::open(folder / name);
    if (!file) return file.error();
    if (sha256(file->bytes()) != sum)
      return damaged_capture(folder, fmt::format("`{}` does not match its checksum", name));
  }
  const Result<MappedFile> file = MappedFile::open(folder / capture_file::kReport);
  if (!file) return file.error();
  const Result<Report> report = parse_report(file->bytes());
  if (!report) return unreadable(folder / capture_file::kReport, report.error());
  if (report->findings.empty()) return damaged_capture(folder, "its report has no finding");
  return std::optional(report->findings[0]);
}

}  // namespace gpudiag
