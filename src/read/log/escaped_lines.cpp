#include "read/log/escaped_lines.h"

#include <utility>

#include "base/json_mapping.h"
#include "base/pattern.h"

namespace gpudiag {
namespace {

constexpr std::size_t kLongestEscapedLine = std::size_t{1} << 20U;
// JSON would have escaped its quotes.
const Pattern kPlainAttribute = R"(<[^<>"]*\w=")";
const Pattern kBetweenStrings = R"(^(?:[\s\d.:,{}\[\]-]|true|false|null)*$)";

}  // namespace

EscapedLines::EscapedLines(std::string_view start) : is_json_(!kPlainAttribute.occurs_in(start)) {}

std::vector<std::string> EscapedLines::feed(std::string_view piece) {
  std::vector<std::string> lines;
  for (const char letter : piece) {
    if (std::exchange(is_after_a_backslash_, false) && letter != '\n') {
      if (letter == 'n') {
        end_line("\n", lines);
      } else {
        unfinished_ += {'\\', letter};
      }
    } else if (letter == '\\') {
      is_after_a_backslash_ = true;
    } else if (letter == '\n' || (letter == '"' && is_json_)) {
      end_line("\n", lines);
    } else {
      unfinished_ += letter;
    }
  }
  if (unfinished_.size() > kLongestEscapedLine) end_line("", lines);
  return lines;
}

void EscapedLines::end_line(std::string_view ending, std::vector<std::string>& lines) {
  std::string line = std::exchange(unfinished_, {});
  if (line.ends_with("\\r")) line.resize(line.size() - 2);
  if (kBetweenStrings.occurs_in(line)) {
    if (line.find('}') != std::string::npos) lines.emplace_back(" }\n");
    return;
  }
  if (const Json text = Json::parse('"' + line + '"', nullptr, false); text.is_string()) line = text;
  lines.push_back(line.append(ending));
}

}  // namespace gpudiag
