#include "base/scratch_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstdlib>
#include <ctime>

namespace gpudiag {
namespace {

constexpr std::string_view kPrefix = "gpudiag-scratch-";
constexpr std::time_t kGraceSeconds = 60;  // A folder that was just made is not locked yet.
constexpr std::string_view kLastingPrefix = "gpudiag-live-";
constexpr std::time_t kLastingSeconds = 86400;

Descriptor try_lock(const fs::path& folder) {
  Descriptor handle(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  return handle && flock(handle.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(handle) : Descriptor();
}

void remove_orphans(const fs::path& parent) {
  for (const fs::path& folder : files_in(parent)) {
    struct stat status{};
    const std::string name = folder.filename();
    const bool lasting = name.starts_with(kLastingPrefix);
    const bool old_and_ours =
        (lasting || name.starts_with(kPrefix)) && lstat(folder.c_str(), &status) == 0 &&
        status.st_uid == geteuid() &&
        std::time(nullptr) - status.st_mtime > (lasting ? kLastingSeconds : kGraceSeconds);
    std::error_code ignored;
    if (old_and_ours && try_lock(folder)) fs::remove_all(folder, ignored);
  }
}

}  // namespace

Result<ScratchFolder> ScratchFolder::create(const fs::path& parent, Orphan orphan) {
  remove_orphans(parent);
  std::string path =
      (fs::absolute(parent) / (orphan == Orphan::lasting ? kLastingPrefix : kPrefix)).string() + "XXXXXX";
  if (mkdtemp(path.data()) == nullptr) return file_error("make a folder in", parent);
  return ScratchFolder(path, try_lock(path));
}

fs::path ScratchFolder::temporary_folder() {
  const char* chosen = std::getenv("TMPDIR");
  return chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
}

Result<ScratchFolder> ScratchFolder::create() {
  Result<ScratchFolder> folder = create(temporary_folder());
  if (!folder) return Error{folder.error().message + "; set TMPDIR to a folder that you may write"};
  return folder;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  if (!path_.empty()) fs::remove_all(path_, ignored);
}

}  // namespace gpudiag
