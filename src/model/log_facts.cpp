#include "model/log_facts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/enum_names.h"
#include "base/words.h"

namespace gpudiag {
namespace {

constexpr std::size_t kLongestValue = 400;

void for_each_fact(const auto& visit) {
  visit("rank", &LogFacts::rank);
  visit("local_rank", &LogFacts::local_rank);
  visit("label", &LogFacts::label);
  visit("label_as_rank", &LogFacts::rank_is_label);
  visit("host", &LogFacts::host);
  visit("pid", &LogFacts::pid);
  visit("xid", &LogFacts::xid);
  visit("needs_reset", &LogFacts::needs_reset);
  visit("gpu", &LogFacts::gpu);
  visit("uuid", &LogFacts::uuid);
  visit("switch", &LogFacts::nvswitch);
  visit("kernel", &LogFacts::kernel);
  visit("function", &LogFacts::function);
  visit("file", &LogFacts::file);
  visit("line", &LogFacts::line);
  visit("condition", &LogFacts::condition);
  visit("block", &LogFacts::block);
  visit("thread", &LogFacts::thread);
  visit("access", &LogFacts::access);
  visit("space", &LogFacts::space);
  visit("size", &LogFacts::size);
  visit("address", &LogFacts::address);
  visit("error", &LogFacts::printed_error);
  visit("call", &LogFacts::call);
  visit("bytes", &LogFacts::bytes);
  visit("at_file", &LogFacts::at_file);
  visit("at_line", &LogFacts::at_line);
  visit("at_function", &LogFacts::at_function);
  visit("compiler", &LogFacts::compiler);
  visit("version", &LogFacts::version);
  visit("stage", &LogFacts::stage);
  visit("signal", &LogFacts::signal);
  visit("command", &LogFacts::command);
  visit("source", &LogFacts::source);
  visit("target", &LogFacts::target);
  visit("how", &LogFacts::how);
  visit("name", &LogFacts::name);
  visit("code", &LogFacts::own_code);
  visit("headline", &LogFacts::headline);
  visit("no_ranks", &LogFacts::labels_are_no_ranks);
  visit("ranks", &LogFacts::ranks);
  visit("next_host", &LogFacts::next_host);
  visit("caller", &LogFacts::caller);
  visit("died", &LogFacts::died);
  visit("handled", &LogFacts::handled);
}

std::optional<Dim3> dim_from(std::string_view text) {
  const std::vector<std::string_view> parts = words::split(text, ',');
  Dim3 dim{};
  if (parts.size() != dim.size()) return std::nullopt;
  for (std::size_t i = 0; i < dim.size(); ++i) {
    const std::optional<std::uint32_t> number = words::to_number<std::uint32_t>(words::trimmed(parts[i]));
    if (!number) return std::nullopt;
    dim.at(i) = *number;
  }
  return dim;
}

void take_text(const std::string& text, std::string& fact) { fact = text; }
void take_text(const std::string& /*text*/, bool& fact) { fact = true; }

template <typename T>
void take_text(const std::string& text, std::optional<T>& fact) {
  if constexpr (std::same_as<T, Dim3>) {
    fact = dim_from(text);
  } else if constexpr (std::same_as<T, Address>) {
    if (const auto value = words::to_number<std::uint64_t>(text, 16)) fact = Address{*value};
  } else if constexpr (std::is_enum_v<T>) {
    const auto known = names(T{});
    const auto found = std::ranges::find(known, text);
    if (found != known.end()) fact = static_cast<T>(found - known.begin());
  } else {
    fact = words::to_number<T>(text);
  }
}

std::string text_of(const std::string& fact) { return fact; }
std::string text_of(bool /*fact*/) { return "1"; }

template <typename T>
std::string text_of(const std::optional<T>& fact) {
  if constexpr (std::same_as<T, Dim3>) {
    return fmt::to_string(fmt::join(*fact, ","));
  } else if constexpr (std::same_as<T, Address>) {
    return fmt::format("{:x}", fact->value);
  } else if constexpr (std::is_enum_v<T>) {
    return std::string(name_of(*fact));
  } else {
    return std::to_string(*fact);
  }
}

template <typename T>
bool is_known(const T& fact) {
  return fact != T();
}

}  // namespace

LogFacts facts_from(const Captures& captures) {
  LogFacts facts;
  for (const auto& capture : captures) {
    bool is_listed = false;
    for_each_fact([&](std::string_view name, auto member) {
      if (name == capture.first) take_text(capture.second, facts.*member);
      is_listed = is_listed || name == capture.first;
    });
    if (!is_listed) facts.values.emplace(capture.first, capture.second.substr(0, kLongestValue));
  }
  return facts;
}

Captures captures_of(const LogFacts& facts) {
  Captures captures = facts.values;
  for_each_fact([&](const char* name, auto member) {
    if (is_known(facts.*member)) captures[name] = text_of(facts.*member);
  });
  return captures;
}

void add_missing(LogFacts& facts, const LogFacts& more) {
  for_each_fact([&](const char* /*name*/, auto member) {
    if (!is_known(facts.*member)) facts.*member = more.*member;
  });
  facts.values.insert(more.values.begin(), more.values.end());
}

}  // namespace gpudiag
