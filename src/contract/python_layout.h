// Where CPython keeps a thread's frames. The recorder reads them from inside the program, and gpudiag from
// outside.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "base/bytes.h"

namespace gpudiag::python {

// Offsets in bytes, for 64-bit builds with a GIL. 0 stands for a member that the version lacks, except for
// `frame_code`.
struct Layout {
  std::string_view version;
  std::size_t state_frame;
  bool through_cframe;
  std::size_t cframe_frame;
  std::size_t frame_code;
  std::size_t frame_caller;
  std::size_t frame_instruction;  // An index in 3.10, then a pointer into the code object.
  std::size_t frame_owner;
  std::size_t code_instructions;
  std::size_t code_file;  // The function's name follows it.
  std::size_t code_lines;
  std::size_t ascii_text;
  std::size_t wide_text;
  std::size_t frame_locals;
  std::size_t code_first_line;
  std::size_t code_number;  // `co_version`, which no two code objects of an interpreter share.
  // From 3.13 these two are 0, since `_PyRuntime` begins with a table that gives them.
  std::size_t runtime_interpreters;
  std::size_t interpreter_threads;
};

inline constexpr auto kLayouts = std::to_array<Layout>({
    {"3.10.", 24, false, 0, 32, 24, 96, 0, 0, 104, 120, 48, 72, 352, 40, 0, 32, 8},
    {"3.11.", 56, true, 8, 32, 48, 56, 0, 184, 112, 136, 48, 72, 72, 72, 0, 40, 16},
    {"3.12.", 56, true, 0, 0, 8, 56, 70, 192, 112, 136, 40, 56, 72, 68, 92, 40, 72},
    {"3.13.", 72, false, 0, 0, 8, 56, 70, 200, 112, 136, 40, 56, 72, 68, 92, 0, 0},
    {"3.14.", 72, false, 0, 0, 8, 56, 74, 208, 112, 136, 40, 56, 80, 68, 92, 0, 0},
    {"3.15.", 72, false, 0, 0, 8, 56, 74, 208, 112, 136, 40, 56, 80, 68, 92, 0, 0},
});

// Null for another version.
inline const Layout* layout_of(std::string_view version) {
  const auto* layout =
      std::ranges::find_if(kLayouts, [&](const Layout& each) { return version.starts_with(each.version); });
  return layout != kLayouts.end() ? layout : nullptr;
}

inline constexpr std::size_t kLength = 16;  // Of a str, and of a bytes object.
inline constexpr std::size_t kBytesData = 32;
inline constexpr std::size_t kTextState = 32;
inline constexpr std::uint8_t kOwnedByC = 3;  // From this value on, a frame only marks a call from C.

// How a str holds its characters.
struct TextForm {
  std::size_t offset = 0;  // 0 for a subclass of str, which keeps them elsewhere.
  std::size_t width = 0;
};

inline TextForm text_form(const Layout& layout, std::uint8_t state) {
  if ((state & 0x20U) == 0) return {};
  return {(state & 0x40U) != 0 ? layout.ascii_text : layout.wide_text, state >> 2U & 7U};
}

inline std::string utf8(std::string_view characters, std::size_t width) {
  std::u32string points;
  for (; width != 0 && characters.size() >= width; characters.remove_prefix(width)) {
    const auto point = load<char32_t>(characters.substr(0, width));
    // A surrogate stands for a byte of a name that was not UTF-8.
    points += (point >= 0xd800 && point <= 0xdfff) || point > 0x10ffff ? U'\ufffd' : point;
  }
  return std::filesystem::path(points);
}

}  // namespace gpudiag::python
