// The lines of a text that has been put on one line: in the strings of JSON, or with `\n` for each line's
// end, as Ansible prints a command's output.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpudiag {

class EscapedLines {
 public:
  // `start` is the line, or its first piece.
  explicit EscapedLines(std::string_view start);

  // The inner lines that end in this piece, each with its line feed. Of JSON, those of its keys and strings,
  // and a `}` where an object ends. A very long one comes in pieces too.
  std::vector<std::string> feed(std::string_view piece);

 private:
  void end_line(std::string_view ending, std::vector<std::string>& lines);

  bool is_json_;
  bool is_after_a_backslash_ = false;
  std::string unfinished_;
};

}  // namespace gpudiag
