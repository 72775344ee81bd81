// Saves a file so that nothing is destroyed: neither a stream's earlier output nor a file's permissions.
#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/descriptor.h"
#include "base/files.h"
#include "base/words.h"

namespace gpudiag {
namespace {

constexpr int kMostLinks = 40;
constexpr const char* kAccessList = "system.posix_acl_access";

bool is_open_as(const fs::path& path, int descriptor) {
  struct stat named{};
  struct stat opened{};
  return stat(path.c_str(), &named) == 0 && fstat(descriptor, &opened) == 0 &&
         named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

// /dev/stdout and /dev/fd/1 are links that lead to /proc/self/fd/1.
std::optional<int> descriptor_named(fs::path path) {
  std::error_code code;
  for (int links = 0; links < kMostLinks && !code; ++links) {
    if (fs::equivalent(path.parent_path(), "/proc/self/fd", code))
      return words::to_number<int>(path.filename().string());
    path = path.parent_path() / fs::read_symlink(path, code);
  }
  return std::nullopt;
}

// Where writing to `path` leads, even through a link to a file that is not there yet.
fs::path destination_of(fs::path path, std::error_code& code) {
  for (int links = 0; links < kMostLinks && !is_there(path) && fs::is_symlink(path, code); ++links)
    path = path.parent_path() / fs::read_symlink(path, code);
  return fs::weakly_canonical(fs::absolute(path), code);
}

// Only root may give a file away, but its owner may give it any of their groups.
bool copy_permissions(const fs::path& from, const struct stat& old, int to) {
  const bool keeps_its_group =
      fchown(to, old.st_uid, old.st_gid) == 0 || fchown(to, static_cast<uid_t>(-1), old.st_gid) == 0;
  std::string list(
      static_cast<std::size_t>(std::max<ssize_t>(getxattr(from.c_str(), kAccessList, nullptr, 0), 0)), '\0');
  const ssize_t size = getxattr(from.c_str(), kAccessList, list.data(), list.size());
  if (size > 0) {
    fsetxattr(to, kAccessList, list.data(), static_cast<std::size_t>(size), 0);
  } else {
    fremovexattr(to, kAccessList);  // The folder's default.
  }
  const mode_t kept = keeps_its_group ? S_IRWXU | S_IRWXG | S_IRWXO : S_IRWXU | S_IRWXO;
  // Some file systems have no permissions to set.
  return fchmod(to, old.st_mode & kept) == 0 || errno == EPERM || errno == EOPNOTSUPP;
}

bool write_anew(const fs::path& part, const fs::path& target, std::string_view bytes, Readers readers) {
  struct stat old{};
  const bool inherits = readers == Readers::as_before && stat(target.c_str(), &old) == 0;
  const mode_t mode = inherits || readers == Readers::owner_only ? 0600 : 0666;
  unlink(part.c_str());
  const Descriptor file(open(part.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file || !write_all(file.get(), bytes)) return false;
  if (inherits && !copy_permissions(target, old, file.get())) return false;
  // A network file system reports a full disk only as a descriptor is closed.
  return close(dup(file.get())) == 0;
}

}  // namespace

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR && errno != EAGAIN) return false;
    // Another process that shares the stream may have made it non-blocking.
    if (pollfd sink{descriptor, POLLOUT, 0}; count < 0) poll(&sink, 1, -1);
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
  return true;
}

std::optional<int> descriptor_behind(const fs::path& path) {
  if (const std::optional<int> named = descriptor_named(path)) return named;
  for (const int standard : {STDOUT_FILENO, STDERR_FILENO}) {
    if (type_of(path) == fs::file_type::regular && is_open_as(path, standard)) return standard;
  }
  return std::nullopt;
}

bool is_stream(const fs::path& path) {
  const fs::file_type type = type_of(path);
  return descriptor_behind(path) ||
         (is_there(path) && type != fs::file_type::regular && type != fs::file_type::directory);
}

bool is_same_file(const fs::path& one, const fs::path& other) {
  if (one.empty() || other.empty()) return false;
  if (one == "-" || other == "-") return is_open_as(one == "-" ? other : one, STDIN_FILENO);
  std::error_code code;
  if (is_there(one) || is_there(other)) return fs::equivalent(one, other, code);
  return destination_of(one, code) == destination_of(other, code) && !code;
}

Result<> write_file(const fs::path& path, std::string_view bytes, Readers readers) {
  // Opening the file behind a descriptor again would write over what is there, or be written over.
  if (const std::optional<int> descriptor = descriptor_behind(path))
    return write_all(*descriptor, bytes) ? Result<>() : file_error("write", path);
  if (is_stream(path)) {
    const Descriptor device(open(path.c_str(), O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC));
    return device && write_all(device.get(), bytes) ? Result<>() : file_error("write", path);
  }
  std::error_code code;
  const fs::path target = destination_of(path, code);  // So that a link stays a link.
  if (code) return file_error("write", path, code);
  const fs::path part = fmt::format("{}.{}.part", target.string(), getpid());
  if (write_anew(part, target, bytes, readers) && rename(part.c_str(), target.c_str()) == 0) return {};
  Error error = file_error("write", path);
  fs::remove(part, code);
  return error;
}

}  // namespace gpudiag
