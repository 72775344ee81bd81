// Checked reads from bytes that may be damaged.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace gpudiag {

// As much of the range as `bytes` holds.
inline std::string_view slice(std::string_view bytes, std::uint64_t offset,
                              std::uint64_t size = std::string_view::npos) {
  return offset <= bytes.size() ? bytes.substr(offset, size) : std::string_view();
}

// A struct from a row that another version wrote: a longer row is cut, a shorter one padded with zeros.
template <typename Row>
Row load(std::string_view bytes) {
  Row row{};  // NOLINT(bugprone-invalid-enum-default-initialization): readers check each kind.
  bytes.copy(reinterpret_cast<char*>(&row), sizeof row);
  return row;
}

// Entry `index` of an array, or all zeros when there is no such entry.
template <typename Entry>
Entry load_at(std::string_view array, std::uint64_t index) {
  return index < array.size() / sizeof(Entry) ? load<Entry>(array.substr(index * sizeof(Entry))) : Entry{};
}

// The NUL-terminated text at `offset`.
inline std::string_view text_at(std::string_view bytes, std::uint64_t offset) {
  const std::string_view rest = slice(bytes, offset);
  return rest.substr(0, rest.find('\0'));
}

}  // namespace gpudiag
