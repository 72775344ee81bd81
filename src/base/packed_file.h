// Writes a new file through zstd, for its owner alone. `InputStream` reads it back.
#pragma once

#include <memory>

#include "base/descriptor.h"
#include "base/files.h"
#include "base/sha256.h"

struct ZSTD_CCtx_s;

namespace gpudiag {

class PackedFile {
 public:
  // Refuses a file that is there already.
  static Result<PackedFile> create(const fs::path& path);

  // An error is kept for `finish`.
  void add(std::string_view bytes);

  // Gives the SHA-256 of the file as it is stored.
  Result<std::string> finish();

 private:
  PackedFile(fs::path path, Descriptor file);
  void pack(std::string_view bytes, bool is_the_end);

  fs::path path_;
  Descriptor file_;
  std::unique_ptr<ZSTD_CCtx_s, std::size_t (*)(ZSTD_CCtx_s*)> packer_;
  Sha256 sum_;
  std::optional<Error> problem_;
};

}  // namespace gpudiag
