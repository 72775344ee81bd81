#include "base/pattern.h"

#include <re2/re2.h>

#include <mutex>
#include <stdexcept>
#include <vector>

namespace gpudiag {
namespace {

std::optional<Match> match(std::string_view text, const RE2& expression, RE2::Anchor anchor,
                           std::size_t from) {
  // Without groups RE2 uses its fastest engine, and most tries fail.
  if (!expression.Match(text, from, text.size(), anchor, nullptr, 0)) return std::nullopt;
  std::vector<re2::StringPiece> groups(static_cast<std::size_t>(expression.NumberOfCapturingGroups()) + 1);
  expression.Match(text, from, text.size(), anchor, groups.data(), static_cast<int>(groups.size()));
  Match found{.begin = static_cast<std::size_t>(groups[0].data() - text.data())};
  found.end = found.begin + groups[0].size();
  for (const auto& [number, name] : expression.CapturingGroupNames()) {
    const re2::StringPiece group = groups[static_cast<std::size_t>(number)];
    if (group.empty()) continue;
    found.captures.try_emplace(name, group.data(), group.size());
    found.capture_begin = static_cast<std::size_t>(group.data() - text.data());
  }
  return found;
}

}  // namespace

class Pattern::Compiled {
 public:
  const RE2& of(std::string_view pattern) {
    std::call_once(once_, [&] {
      RE2::Options options(RE2::Latin1);
      options.set_max_mem(1 << 20);
      options.set_log_errors(false);
      expression_ = std::make_unique<RE2>(re2::StringPiece(pattern), options);
    });
    if (!expression_->ok()) throw std::logic_error("a bad pattern: " + expression_->error());
    return *expression_;
  }

 private:
  std::once_flag once_;
  std::unique_ptr<RE2> expression_;
};

Pattern::Pattern(const char* text) noexcept : text_(text), compiled_(std::make_shared<Compiled>()) {}

bool Pattern::occurs_in(std::string_view text) const { return RE2::PartialMatch(text, compiled_->of(text_)); }

std::optional<Match> Pattern::find(std::string_view text, std::size_t from) const {
  return match(text, compiled_->of(text_), RE2::UNANCHORED, from);
}

std::optional<Match> Pattern::match_start(std::string_view text) const {
  return match(text, compiled_->of(text_), RE2::ANCHOR_START, 0);
}

std::string Pattern::capture(std::string_view text, const std::string& name) const {
  return find(text).value_or(Match())[name];
}

void Pattern::replace_all(std::string& text, std::string_view with) const {
  RE2::GlobalReplace(&text, compiled_->of(text_), with);
}

}  // namespace gpudiag
