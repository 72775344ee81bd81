#include "read/result_check/check_file.h"

#include <unordered_map>

#include "base/files.h"
#include "base/json_mapping.h"
#include "read/result_check/value_comparison.h"

namespace gpudiag {
namespace {

struct CheckHeader {
  std::string name;
  std::string kind;
  std::string type;
  std::optional<double> tolerance;
  std::vector<std::uint64_t> extents;
  std::optional<Address> address;
};

void fields(mapping::Reader& field, CheckHeader& header) {
  field("name", header.name);
  field("kind", header.kind);
  field("type", header.type);
  field("tolerance", header.tolerance);
  field("extents", header.extents);
  field("address", header.address);
}

LineCheck compare_lines(std::string_view expected, std::string_view output) {
  LineCheck check;
  std::unordered_map<std::string_view, std::uint64_t> awaited;
  for (; !expected.empty(); ++check.expected) ++awaited[take_line(expected)];
  while (!output.empty()) {
    const auto line = awaited.find(take_line(output));
    if (line == awaited.end()) continue;
    if (line->second == 0) {
      ++check.repeated;
    } else {
      --line->second;
      ++check.arrived;
    }
  }
  return check;
}

Result<ValueCheck> measure_values(const CheckHeader& header, std::string_view values) {
  if (header.tolerance < 0 && header.tolerance) return Error{"its tolerance is negative"};
  Result<ValueCheck> check = compare_values(header.type, values, header.tolerance.value_or(0));
  if (!check) return check;
  std::uint64_t bytes = 2 * check->element_bytes;
  bool overflowed = false;
  for (const std::uint64_t extent : header.extents)
    overflowed |= __builtin_mul_overflow(bytes, extent, &bytes);
  if (overflowed || bytes != values.size()) {
    return Error{fmt::format("it holds {} of values, which does not fit its extents; was it cut off?",
                             words::counted(values.size(), "byte"))};
  }
  check->name = header.name;
  check->address = header.address;
  check->extents = header.extents;
  return check;
}

}  // namespace

Result<MeasuredCheck> measure_check(std::string_view file, std::string_view output) {
  const Result<Json> json = parse_json(take_line(file));
  if (!json) return json.error();
  if (const Result<> known = check_version(*json, "version", 1, "a result check"); !known)
    return known.error();
  const Result<CheckHeader> header = from_json<CheckHeader>(*json);
  if (!header) return header.error();

  if (header->kind == "lines") {
    LineCheck check = compare_lines(file, output);
    check.name = header->name;
    return MeasuredCheck{.lines = check};
  }
  if (header->kind != "values")
    return Error{fmt::format("its kind `{}` is not `values` or `lines`", header->kind)};
  const Result<ValueCheck> check = measure_values(*header, file);
  if (!check) return check.error();
  return MeasuredCheck{.values = *check};
}

}  // namespace gpudiag
