// Reading and writing whole files, with errors that name the file and the cause.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gpudiag/result.h"

namespace gpudiag {

namespace fs = std::filesystem;

// A regular file's bytes. Only the pages that are read cost memory.
class MappedFile {
 public:
  static Result<MappedFile> open(const fs::path& path);

  MappedFile(MappedFile&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  MappedFile& operator=(MappedFile&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~MappedFile();

  [[nodiscard]] std::string_view bytes() const { return bytes_; }

 private:
  explicit MappedFile(std::string_view bytes) : bytes_(bytes) {}

  std::string_view bytes_;
};

// False, with errno set, if some could not be written.
bool write_all(int descriptor, std::string_view bytes);

enum class Readers { as_before, owner_only };

// A reader sees the old file or the new one, never a part, and the new one has the old one's permissions.
// A stream or a device is written into, and loses nothing.
Result<> write_file(const fs::path& path, std::string_view bytes, Readers readers = Readers::as_before);

// The descriptor of this process that `path` names, as /dev/stdout does, or that is writing to that file as
// its standard output or error.
std::optional<int> descriptor_behind(const fs::path& path);

// It is such a descriptor, a pipe or a device, so what is written cannot be taken back or replaced.
bool is_stream(const fs::path& path);

// Also true for two names of a file that is not there yet. The path "-" is standard input.
bool is_same_file(const fs::path& one, const fs::path& other);

// Sorted. Empty when the folder cannot be read.
std::vector<fs::path> files_in(const fs::path& folder);

// The type of what `path` leads to; `not_found` or `none` when that cannot be told.
fs::file_type type_of(const fs::path& path);
inline bool is_there(const fs::path& path) {
  return type_of(path) != fs::file_type::not_found && type_of(path) != fs::file_type::none;
}

// "cannot ACTION `PATH`: REASON", from errno or `code`.
Error file_error(std::string_view action, const fs::path& path);
Error file_error(std::string_view action, const fs::path& path, std::error_code code);

// "cannot read `PATH`: WHY". The path "-" is called standard input.
Error unreadable(const fs::path& path, const Error& why);

// Takes the first line off `text`, and returns it without its LF or CRLF.
std::string_view take_line(std::string_view& text);

}  // namespace gpudiag
