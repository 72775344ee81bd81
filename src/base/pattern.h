// Regular expressions, in RE2's syntax and in linear time. They match bytes, so text need not be UTF-8.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace gpudiag {

using Captures = std::map<std::string, std::string>;

struct Match {
  std::size_t begin = 0;
  std::size_t end = 0;
  Captures captures;              // The named groups that matched something.
  std::size_t capture_begin = 0;  // Of the last of them.

  // Empty for a group that did not.
  [[nodiscard]] std::string operator[](const std::string& name) const {
    return captures.contains(name) ? captures.at(name) : "";
  }
};

// It is compiled when it is first used, since most runs need few of them. Threads may share one, and copies
// share the compiled form. A pattern that is not valid is a bug, and throws.
class Pattern {
 public:
  // Not explicit, so that a table can spell its patterns as text. `text` must outlive the pattern.
  Pattern(const char* text) noexcept;

  [[nodiscard]] bool occurs_in(std::string_view text) const;
  [[nodiscard]] std::optional<Match> find(std::string_view text, std::size_t from = 0) const;
  [[nodiscard]] std::optional<Match> match_start(std::string_view text) const;
  // What the group `name` captures in the first match. Empty when there is none.
  [[nodiscard]] std::string capture(std::string_view text, const std::string& name) const;
  void replace_all(std::string& text, std::string_view with) const;

  [[nodiscard]] std::string_view text() const { return text_; }

 private:
  class Compiled;

  std::string_view text_;
  std::shared_ptr<Compiled> compiled_;
};

}  // namespace gpudiag
