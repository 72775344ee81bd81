#include "read/symbols/source_text.h"

#include <algorithm>
#include <array>

#include "base/installation.h"
#include "base/pattern.h"
#include "contract/python_library.h"

namespace gpudiag {
namespace {

constexpr std::size_t kLongestLine = 240;
// compute-sanitizer gives these without their folder.
const Pattern kToolkitHeader = R"(^(?:device_\w*functions|sm_\d+_\w+|cuda_(?:fp|bf)\d+)\.hpp$)";

std::string line_of(const fs::path& path, std::uint32_t number) {
  const Result<MappedFile> file = MappedFile::open(path);
  if (!file) return {};
  std::string_view rest = file->bytes();
  for (std::uint32_t i = 1; i < number && !rest.empty(); ++i) take_line(rest);
  return std::string(take_line(rest).substr(0, kLongestLine));
}

// Whole folders match, so /src/a is not the start of /src/ab. "." stands for every relative path.
fs::path moved(const fs::path& file, const SourceMap& map) {
  for (const auto& [from, to] : map) {
    const fs::path rest = file.lexically_relative(fs::path(from).lexically_normal());
    if (rest == ".") return to;
    if (!rest.empty() && *rest.begin() != "..") return (fs::path(to) / rest).lexically_normal();
  }
  return file;
}

}  // namespace

void add_source_text(Stack& stack, const SourceMap& map) {
  for (SourceFrame& frame : stack) {
    if (!frame.file.empty()) frame.file = moved(frame.file, map);
    if (!frame.line || !frame.text.empty() || is_library_source(frame)) continue;
    const fs::path shipped = installation::data() / frame.file;
    frame.text = line_of(is_there(shipped) ? shipped : fs::path(frame.file), *frame.line);
  }
}

bool is_library_source(const SourceFrame& frame) {
  constexpr std::array<std::string_view, 5> kMarks = {"/usr/include/", "/include/c++/", "-linux/include/",
                                                      "/include/crt/", ".cudafe1."};
  const std::string_view file = frame.file;
  // Such as /usr/local/cuda-13.0/include and site-packages/nvidia/cu13/include.
  const fs::path root = file.substr(0, file.find("/include/"));
  const std::string folder = root.filename();
  const bool toolkit =
      root != file && (folder == "cuda" || folder.starts_with("cuda-1") ||
                       root.parent_path().filename() == "nvidia" || root.parent_path().filename() == "cuda");
  return toolkit || kToolkitHeader.occurs_in(file) ||
         std::ranges::any_of(kMarks, [&](auto mark) { return file.find(mark) != file.npos; });
}

const SourceFrame* own_frame(const Stack& stack) {
  const SourceFrame* installed = nullptr;
  for (const SourceFrame& frame : stack) {
    if (!frame.line || is_library_source(frame)) continue;
    if (!is_python_library(frame.file)) return &frame;
    if (installed == nullptr) installed = &frame;
  }
  return installed;
}

}  // namespace gpudiag
