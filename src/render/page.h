// Text on its way to a terminal. Everything goes through `printable`, so only the page itself adds colour.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "gpudiag/report.h"

namespace gpudiag {

enum class Ink { plain, bold, red, green, yellow, blue, cyan };

class Page {
 public:
  explicit Page(bool colour) : colour_(colour) {}

  // Adds to the current line.
  Page& put(Ink ink, std::string_view text);

  // Ends the current line with these words.
  template <typename... Values>
  void line(fmt::format_string<Values...> format, Values&&... values) {
    put(Ink::plain, fmt::format(format, std::forward<Values>(values)...));
    end_line();
  }
  void end_line() { text_ += '\n'; }

  // An empty line, unless one is there already or the page is empty.
  void gap();

  void set_indent(std::size_t columns) { indent_ = columns; }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  bool colour_;
  std::size_t indent_ = 0;
  std::string text_;
};

}  // namespace gpudiag
