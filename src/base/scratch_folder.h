// A private folder that is removed with its owner.
#pragma once

#include <utility>

#include "base/descriptor.h"
#include "base/files.h"

namespace gpudiag {

class ScratchFolder {
 public:
  // Also removes this user's scratch folders in `parent` whose gpudiag was killed outright.
  // A `lasting` one is left for a day after that, since it may hold the only evidence of a failure.
  enum class Orphan { brief, lasting };
  static Result<ScratchFolder> create(const fs::path& parent, Orphan orphan = Orphan::brief);

  // In TMPDIR, or in /tmp.
  static Result<ScratchFolder> create();
  static fs::path temporary_folder();

  ScratchFolder(ScratchFolder&& other) noexcept
      : path_(std::exchange(other.path_, {})), lock_(std::move(other.lock_)) {}
  ScratchFolder& operator=(ScratchFolder&& other) noexcept {
    std::swap(path_, other.path_);
    std::swap(lock_, other.lock_);
    return *this;
  }
  ~ScratchFolder();

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  ScratchFolder(fs::path path, Descriptor lock) : path_(std::move(path)), lock_(std::move(lock)) {}

  fs::path path_;
  Descriptor lock_;  // Shows others that the owner is alive.
};

}  // namespace gpudiag
