// Header only, because the recorder uses it too.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace gpudiag {

// True for Python's own modules, and for installed packages.
inline bool is_installed_python(std::string_view file) {
  constexpr std::array<std::string_view, 4> kMarks = {"/site-packages/", "/dist-packages/", "/lib/python3.",
                                                      "<frozen "};
  return std::ranges::any_of(kMarks, [&](std::string_view mark) { return file.find(mark) != file.npos; });
}

// True for those, and for the code that PyTorch's compilers write.
inline bool is_python_library(std::string_view file) {
  return is_installed_python(file) || file.find("/torchinductor_") != file.npos ||
         file.find("<eval_with_key>") != file.npos;
}

}  // namespace gpudiag
