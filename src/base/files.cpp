#include "base/files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/descriptor.h"

namespace gpudiag {

Result<MappedFile> MappedFile::open(const fs::path& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) return file_error("read", path);
  if (!S_ISREG(status.st_mode)) {
    return Error{fmt::format("cannot read `{}`: it is not a regular file", path.string())};
  }
  if (status.st_size == 0) return MappedFile({});
  const auto size = static_cast<std::size_t>(status.st_size);
  void* memory = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (memory == MAP_FAILED) return file_error("read", path);
  return MappedFile({static_cast<const char*>(memory), size});
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code code;
  for (fs::directory_iterator entry(folder, code), end; !code && entry != end; entry.increment(code)) {
    files.push_back(entry->path());
  }
  std::ranges::sort(files);
  return files;
}

fs::file_type type_of(const fs::path& path) {
  std::error_code code;
  return fs::status(path, code).type();
}

Error file_error(std::string_view action, const fs::path& path) {
  return file_error(action, path, {errno, std::generic_category()});
}

Error file_error(std::string_view action, const fs::path& path, std::error_code code) {
  return {fmt::format("cannot {} `{}`: {}", action, path.string(), code.message())};
}

Error unreadable(const fs::path& path, const Error& why) {
  return {fmt::format("cannot read {}: {}", path == "-" ? "standard input" : "`" + path.string() + "`",
                      why.message)};
}

std::string_view take_line(std::string_view& text) {
  std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

}  // namespace gpudiag
