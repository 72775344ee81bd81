#include "collect/stacks/python_lines.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/pattern.h"

namespace gpudiag {
namespace {

const Pattern kLastName = R"((?P<name>[A-Za-z_][\w.]*)$)";

class LineTable {
 public:
  explicit LineTable(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool at_end() const { return rest_.empty(); }

  std::uint8_t byte() {
    const auto value = load<std::uint8_t>(rest_);
    rest_ = slice(rest_, 1);
    return value;
  }

  // Six bits at a time, the lowest first. The seventh says that more follow.
  std::uint32_t number() {
    std::uint32_t value = 0;
    for (unsigned shift = 0; shift < 32; shift += 6) {
      const std::uint8_t piece = byte();
      value |= (piece & 63U) << shift;
      if ((piece & 64U) == 0) break;
    }
    return value;
  }

  std::int64_t signed_number() {
    const std::uint32_t value = number();
    return ((value & 1U) != 0 ? -1 : 1) * std::int64_t{value >> 1U};
  }

 private:
  std::string_view rest_;
};

// Pairs of a count of bytes and a step in lines.
std::optional<PythonPlace> place_in_3_10(LineTable table, std::int64_t line, std::int64_t offset) {
  constexpr std::int8_t kNoLine = -128;
  while (!table.at_end()) {
    offset -= table.byte();
    const auto step = static_cast<std::int8_t>(table.byte());
    if (step != kNoLine) line += step;
    if (offset < 0) return PythonPlace{line};
  }
  return std::nullopt;
}

PythonPlace next_place(LineTable& table, unsigned form, std::int64_t line) {
  constexpr unsigned kFirstWithStep = 10;
  constexpr unsigned kWithoutColumns = 13;
  constexpr unsigned kLong = 14;
  PythonPlace place{line};
  if (form < kFirstWithStep) {
    const std::uint8_t columns = table.byte();
    const std::size_t column = form * 8 + (columns >> 4U & 7U);
    place = {line, column, column + (columns & 15U)};
  } else if (form < kWithoutColumns) {
    place = {line + form - kFirstWithStep, table.byte(), table.byte()};
  } else if (form <= kLong) {
    place.line += table.signed_number();
  }
  if (form != kLong) return place;
  const bool is_on_one_line = table.number() == 0;
  const std::uint32_t column = table.number();  // This and the next count from 1.
  const std::uint32_t end = table.number();
  if (column != 0) place.column = column - 1;
  if (end != 0 && is_on_one_line) place.end_column = end - 1;
  return place;
}

// Where the bracket opens that `text` ends by closing.
std::size_t opening_bracket(std::string_view text) {
  int depth = 0;
  for (std::size_t i = text.ends_with(')') ? text.size() : 0; i-- > 0;) {
    if (text[i] == ')') ++depth;
    if (text[i] == '(' && --depth == 0) return i;
  }
  return std::string_view::npos;
}

}  // namespace

std::optional<PythonPlace> python_place(std::string_view table, bool is_of_3_10, std::int64_t first_line,
                                        std::int64_t offset) {
  if (is_of_3_10) return place_in_3_10(LineTable(table), first_line, offset);
  PythonPlace place{first_line};
  for (LineTable entries(table); !entries.at_end();) {
    const std::uint8_t head = entries.byte();
    place = next_place(entries, head >> 3U & 15U, place.line);
    offset -= 2 * (std::int64_t{head & 7U} + 1);
    if (offset < 0) return place;
  }
  return std::nullopt;
}

std::string python_callee(std::string_view text, const PythonPlace& place) {
  std::size_t bracket = std::string_view::npos;
  if (place.end_column) {
    text = text.substr(0, *place.end_column);
    bracket = opening_bracket(text);
  } else if (text = text.substr(0, text.find('#')); place.column || std::ranges::count(text, '(') == 1) {
    bracket = text.find('(', place.column.value_or(0));
  }
  return bracket == std::string_view::npos ? "" : kLastName.capture(text.substr(0, bracket), "name");
}

}  // namespace gpudiag
