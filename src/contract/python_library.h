// Header only, because the recorder uses it too.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace gpudiag {

// True for Python's own modules, installed packages, and the code that PyTorch's compilers write.
inline bool is_python_library(std::string_view file) {
  constexpr std::array<std::string_view, 6> kMarks = {"/site-packages/", "/dist-packages/",
                                                      "/lib/python3.",   "/torchinductor_",
                                                      "<frozen ",        "<eval_with_key>"};
  return std::ranges::any_of(kMarks, [&](std::string_view mark) { return file.find(mark) != file.npos; });
}

}  // namespace gpudiag
