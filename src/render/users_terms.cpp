#include "render/users_terms.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>

#include "base/words.h"
#include "read/symbols/signature.h"

namespace gpudiag {
namespace {

constexpr std::size_t kLongestName = 48;
constexpr std::size_t kLongestType = 48;
constexpr std::size_t kLongestValue = 50;
constexpr std::size_t kLongestCondition = 120;

void replace_first(std::string& text, std::string_view part, std::string_view with) {
  if (const std::size_t at = text.find(part); at != std::string::npos) text.replace(at, part.size(), with);
}

std::string subject_of(const Operation& operation) {
  if (!operation.fused.empty())
    return fmt::format("the compiled code of `{}`", fmt::join(operation.fused, "`, `"));
  if (operation.name.empty()) return fmt::format("an operation of {}", operation.framework);
  return fmt::format("{}`{}`", operation.backward ? "the backward of " : "", operation.name);
}

// The templates of PyTorch and its like run to hundreds of characters.
std::string short_type(const std::string& type) {
  const std::size_t open = type.find('<');
  const std::size_t close = type.rfind('>');
  if (type.size() <= kLongestType || open == std::string::npos || close == std::string::npos || close < open)
    return type;
  const std::size_t scope = open > kLongestType / 2 ? type.rfind(':', open) + 1 : 0;
  const std::string end = type.substr(close);
  return type.substr(scope, open + 1 - scope) + "..." + (end.size() <= kLongestType / 2 ? end : ">...");
}

// An argument without a type is kept in hex. It is a number if it is too small for a pointer or a float.
std::string value_of(const Argument& argument) {
  const std::string& value = argument.value;
  const bool is_plain = argument.type.empty() && argument.points_to.empty() && value.starts_with("0x") &&
                        !argument.declared_type.ends_with('*');
  const std::optional<std::uint64_t> bits =
      is_plain ? words::to_number<std::uint64_t>(value.substr(2), 16) : std::nullopt;
  if (!bits) return value.size() > kLongestValue ? value.substr(0, kLongestValue - 1) + "...}" : value;
  const bool is_narrow = argument.bytes == sizeof(float);
  if (argument.declared_type == "float" && is_narrow)
    return fmt::to_string(std::bit_cast<float>(static_cast<std::uint32_t>(*bits)));
  if (argument.declared_type == "double" && !is_narrow) return fmt::to_string(std::bit_cast<double>(*bits));
  const std::int64_t number = is_narrow ? static_cast<std::int32_t>(*bits) : static_cast<std::int64_t>(*bits);
  const std::int64_t limit = std::int64_t{1} << (is_narrow && argument.declared_type.empty() ? 28U : 40U);
  return number > -limit && number < limit ? fmt::to_string(number) : value;
}

}  // namespace

std::string short_kernel_name(const std::string& signature) {
  std::string name = bare_name(signature);
  if (name.size() > kLongestName) name.erase(0, name.rfind(':') + 1);
  return name.size() > kLongestName ? name.substr(0, kLongestName - 3) + "..." : name;
}

std::string headline_of(const Finding& finding) {
  std::string text = finding.message;
  if (finding.kernel && !finding.kernel->name.empty()) {
    const std::string& name = finding.kernel->name;
    replace_first(text, fmt::format("kernel `{}`", bare_name(name)),
                  finding.operation ? subject_of(*finding.operation)
                                    : fmt::format("kernel `{}`", short_kernel_name(name)));
  } else if (finding.operation) {
    replace_first(text, "a kernel", subject_of(*finding.operation));
  }
  if (!finding.assertion.empty())
    replace_first(text, "failed an assert",
                  fmt::format("failed the assert `{:.{}}`", finding.assertion, kLongestCondition));
  return text;
}

bool is_of_a_lone_process(const Report& report) {
  return report.program && report.processes.size() == 1 && report.processes[0].rank == 0 &&
         report.processes[0].ranks.value_or(1) == 1;
}

std::string summary_of(const Report& report) {
  std::string text = report.verdict.summary;
  if (report.findings.empty()) return text;
  replace_first(text, report.findings[0].message, headline_of(report.findings[0]));
  if (is_of_a_lone_process(report)) replace_first(text, "rank 0: ", "");
  return text;
}

std::string argument_text(const Argument& argument, std::size_t number) {
  if (argument.hidden) return {};
  const std::string type = short_type(argument.type.empty() ? argument.declared_type : argument.type);
  return fmt::format("{}{}: {}{}{}{}", number,
                     argument.name.empty() ? "" : fmt::format(", `{}`", argument.name), type,
                     type.empty() ? "" : " ",
                     argument.holds.empty() ? value_of(argument) : "with the pointer " + argument.holds,
                     argument.points_to.empty() ? "" : ", " + argument.points_to);
}

}  // namespace gpudiag
