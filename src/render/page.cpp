#include "render/page.h"

#include "base/enum_names.h"

namespace gpudiag {

std::string printable(std::string_view text) {
  std::string shown;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const auto next = static_cast<unsigned char>(i + 1 < text.size() ? text[i + 1] : 0);
    if (byte == 0xc2 && next >= 0x80 && next <= 0x9f) {  // The C1 controls, in UTF-8.
      shown += fmt::format("\\u{:04x}", next);
      ++i;
    } else if (byte == '\t') {
      shown += ' ';
    } else if (byte < 0x20 || byte == 0x7f) {
      shown += fmt::format("\\x{:02x}", byte);
    } else {
      shown += text[i];
    }
  }
  return shown;
}

Page& Page::put(Ink ink, std::string_view text) {
  constexpr auto kCodes = name_list("", "1", "1;31", "1;32", "1;33", "1;34", "1;36");
  if (text_.empty() || text_.ends_with('\n')) text_.append(indent_, ' ');
  if (colour_ && ink != Ink::plain) {
    text_ += fmt::format("\x1b[{}m{}\x1b[0m", kCodes.at(static_cast<std::size_t>(ink)), printable(text));
  } else {
    text_ += printable(text);
  }
  return *this;
}

void Page::gap() {
  if (!text_.empty() && !text_.ends_with("\n\n")) end_line();
}

}  // namespace gpudiag
