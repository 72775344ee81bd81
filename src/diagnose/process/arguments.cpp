#include "diagnose/process/arguments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "base/bytes.h"
#include "base/enum_names.h"
#include "base/words.h"
#include "read/symbols/signature.h"

namespace gpudiag {
namespace {

constexpr auto kSigned = name_list("int", "long", "long long", "short", "char", "signed char");
constexpr std::size_t kMostBytesShown = 64;

template <typename T>
T as(const Bytes& value) {
  return load<T>({reinterpret_cast<const char*>(value.data()), value.size()});
}

bool is_pointer_type(std::string_view type) {
  return type.ends_with('*') || type.ends_with('&') || (type.ends_with(')') && type.find("(*)") != type.npos);
}

std::string value_text(std::string_view type, const Bytes& value) {
  const std::size_t size = value.size();
  const bool scalar = size == 1 || size == 2 || size == 4 || size == 8;
  if (type == "float" && size == sizeof(float)) return fmt::to_string(as<float>(value));
  if (type == "double" && size == sizeof(double)) return fmt::to_string(as<double>(value));
  if (type == "bool" && size == 1) return fmt::to_string(value[0] != 0);
  if (scalar && std::ranges::find(kSigned, type) != kSigned.end()) {
    const std::size_t unused_bits = 64 - 8 * size;
    return fmt::to_string(static_cast<std::int64_t>(as<std::uint64_t>(value) << unused_bits) >> unused_bits);
  }
  if (scalar && is_pointer_type(type)) return words::hex(as<std::uint64_t>(value));
  if (scalar && type.starts_with("unsigned ")) return fmt::to_string(as<std::uint64_t>(value));
  if (scalar && type.empty()) return words::hex(as<std::uint64_t>(value));
  return fmt::format("{{{:02x}{}}}", fmt::join(std::span(value).first(std::min(size, kMostBytesShown)), " "),
                     size > kMostBytesShown ? " ..." : "");
}

}  // namespace

std::vector<Argument> typed_arguments(std::string_view signature, const std::vector<Bytes>& values,
                                      bool complete) {
  std::vector<std::string> types = parameter_types(signature).value_or(std::vector<std::string>());
  // Types that do not match the values in number could not be trusted to line up with them.
  if (complete ? types.size() != values.size() : types.size() < values.size())
    types.assign(values.size(), "");
  std::vector<Argument> arguments;
  arguments.reserve(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    arguments.push_back(
        {.type = types[i], .value = value_text(types[i], values[i]), .bytes = values[i].size()});
  }
  return arguments;
}

std::optional<std::uint32_t> element_bytes(std::string_view type) {
  constexpr auto kSizes = std::to_array<std::pair<std::string_view, std::uint32_t>>({{"char", 1},
                                                                                     {"bool", 1},
                                                                                     {"short", 2},
                                                                                     {"__half", 2},
                                                                                     {"__nv_bfloat16", 2},
                                                                                     {"int", 4},
                                                                                     {"float", 4},
                                                                                     {"long", 8},
                                                                                     {"long long", 8},
                                                                                     {"double", 8},
                                                                                     {"float2", 8},
                                                                                     {"float4", 16},
                                                                                     {"double2", 16},
                                                                                     {"int4", 16}});
  if (!type.ends_with('*')) return std::nullopt;
  type.remove_suffix(1);
  if (type.ends_with(" const")) type = type.substr(0, type.rfind(' '));
  if (type.ends_with('*')) return sizeof(std::uint64_t);
  if (type.starts_with("unsigned ")) type = type.substr(type.find(' ') + 1);
  const auto* known = std::ranges::find_if(kSizes, [&](const auto& entry) { return entry.first == type; });
  return known != kSizes.end() ? std::optional(known->second) : std::nullopt;
}

std::vector<std::uint64_t> words_of(const Bytes& value) {
  std::vector<std::uint64_t> all(value.size() / sizeof(std::uint64_t));
  if (!all.empty()) std::memcpy(all.data(), value.data(), all.size() * sizeof all[0]);
  return all;
}

std::optional<std::uint64_t> as_size(const Argument& argument, const Bytes& value) {
  const bool is_an_integer = argument.type.empty() || argument.type.starts_with("unsigned ") ||
                             std::ranges::count(kSigned, argument.type) != 0;
  if (!is_an_integer || is_pointer_type(argument.type) || (value.size() != 4 && value.size() != 8)) return {};
  const std::int64_t size = value.size() == 4 ? as<std::int32_t>(value) : as<std::int64_t>(value);
  return size > 0 ? std::optional(static_cast<std::uint64_t>(size)) : std::nullopt;
}

std::optional<std::uint64_t> as_pointer(const Argument& argument, const Bytes& value) {
  if (value.size() != sizeof(std::uint64_t) || !(argument.type.empty() || is_pointer_type(argument.type)))
    return {};
  return as<std::uint64_t>(value);
}

}  // namespace gpudiag
