// Where in its source an instruction of CPython's is, from its code object's table of lines.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gpudiag {

struct PythonPlace {
  std::int64_t line = 0;
  // Of the expression, in bytes. It may end on a later line, and then has no end here.
  std::optional<std::size_t> column;
  std::optional<std::size_t> end_column;
};

// `offset` is in bytes. Version 3.10 has a table of its own, without columns.
std::optional<PythonPlace> python_place(std::string_view table, bool is_of_3_10, std::int64_t first_line,
                                        std::int64_t offset);

// What that expression of the line `text` calls, such as "time.sleep". Empty where it is no call, or that is
// not clear.
std::string python_callee(std::string_view text, const PythonPlace& place);

}  // namespace gpudiag
