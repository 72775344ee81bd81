#include "base/packed_file.h"

#include <fcntl.h>
#include <zstd.h>

namespace gpudiag {

PackedFile::PackedFile(fs::path path, Descriptor file)
    : path_(std::move(path)), file_(std::move(file)), packer_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  ZSTD_CCtx_setParameter(packer_.get(), ZSTD_c_compressionLevel, 1);  // A process is waiting.
}

Result<PackedFile> PackedFile::create(const fs::path& path) {
  Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) return file_error("make", path);
  return PackedFile(path, std::move(file));
}

void PackedFile::add(std::string_view bytes) { pack(bytes, false); }

void PackedFile::pack(std::string_view bytes, bool is_the_end) {
  std::string room(ZSTD_CStreamOutSize(), '\0');
  ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
  for (bool is_done = false; !is_done && !problem_;) {
    ZSTD_outBuffer output{room.data(), room.size(), 0};
    const std::size_t left =
        ZSTD_compressStream2(packer_.get(), &output, &input, is_the_end ? ZSTD_e_end : ZSTD_e_continue);
    if (ZSTD_isError(left) != 0)
      problem_ = {fmt::format("cannot pack `{}`: {}", path_.string(), ZSTD_getErrorName(left))};
    sum_.add({room.data(), output.pos});
    if (!write_all(file_.get(), {room.data(), output.pos})) problem_ = file_error("write", path_);
    is_done = is_the_end ? left == 0 : input.pos == input.size;
  }
}

Result<std::string> PackedFile::finish() {
  pack({}, true);
  if (problem_) return *problem_;
  return sum_.text();
}

}  // namespace gpudiag
