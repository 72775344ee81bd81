#include "dump/dump_file.h"

#include <archive.h>
#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>

#include <array>
#include <memory>

#include "base/scratch_folder.h"
#include "dump/reader.h"
#include "dump/sections.h"

namespace gpudiag {
namespace {

constexpr std::uint64_t kMostBytes = std::uint64_t{256} << 30U;
constexpr std::size_t kBlockBytes = std::size_t{1} << 16U;

struct Unpacked {
  MappedFile file;
  std::string problem;  // Why the unpacking ended early, if it did.
};

using Archive = std::unique_ptr<archive, decltype(&archive_read_free)>;

std::string error_of(const Archive& stream) {
  const char* text = archive_error_string(stream.get());
  return fmt::format("its compressed data is cut off or damaged ({})", text != nullptr ? text : "no detail");
}

Result<Unpacked> unpack(const fs::path& path) {
  const Archive stream(archive_read_new(), archive_read_free);
  archive_read_support_filter_gzip(stream.get());
  archive_read_support_filter_xz(stream.get());
  archive_read_support_filter_zstd(stream.get());
  archive_read_support_format_raw(stream.get());
  archive_entry* entry = nullptr;
  if (archive_read_open_filename(stream.get(), path.c_str(), kBlockBytes) != ARCHIVE_OK ||
      archive_read_next_header(stream.get(), &entry) != ARCHIVE_OK) {
    return Error{error_of(stream)};
  }

  const Result<ScratchFolder> scratch = ScratchFolder::create();
  if (!scratch) return scratch.error();
  const fs::path plain = scratch->path() / "dump";
  const Descriptor file(open(plain.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  const std::string zeros(kBlockBytes, '\0');
  std::string block = zeros;
  std::uint64_t size = 0;
  la_ssize_t got = 0;
  while ((got = archive_read_data(stream.get(), block.data(), block.size())) > 0) {
    const std::string_view bytes(block.data(), static_cast<std::size_t>(got));
    if (const Result<> is_dump = size == 0 ? dump::check_dump_header(bytes) : Result<>(); !is_dump)
      return is_dump.error();
    if (size > kMostBytes) return Error{"it unpacks to more than the limit of 256 GiB; unpack it first"};
    if (!zeros.starts_with(bytes) &&
        pwrite(file.get(), block.data(), bytes.size(), static_cast<off_t>(size)) != got) {
      return Error{file_error("unpack it into", scratch->path()).message +
                   "; set TMPDIR to a folder with more room"};
    }
    size += bytes.size();
  }
  if (ftruncate(file.get(), static_cast<off_t>(size)) != 0)
    return file_error("unpack it into", scratch->path());
  Result<MappedFile> mapped = MappedFile::open(plain);
  if (!mapped) return mapped.error();
  return Unpacked{std::move(*mapped), got < 0 ? error_of(stream) : ""};
}

Result<Dump> read_either(const fs::path& path, std::string_view bytes) {
  if (bytes.starts_with(ELFMAG)) return read_dump(bytes);
  const Result<Unpacked> unpacked = unpack(path);
  if (!unpacked) return unpacked.error();
  Result<Dump> dump = read_dump(unpacked->file.bytes());
  if (unpacked->problem.empty()) return dump;
  if (!dump) return Error{unpacked->problem};
  dump->problems.push_back(unpacked->problem);
  return dump;
}

}  // namespace

bool may_be_dump(std::string_view start) {
  constexpr std::array<std::string_view, 4> kMagics = {ELFMAG, "\x1f\x8b", "\3757zXZ", "\x28\xb5\x2f\xfd"};
  return std::ranges::any_of(kMagics, [&](std::string_view magic) { return start.starts_with(magic); });
}

Result<Dump> read_dump_file(const fs::path& path) {
  const Result<MappedFile> file = MappedFile::open(path);
  if (!file) return file.error();
  Result<Dump> dump = file->bytes().empty() ? Error{"it is empty"} : read_either(path, file->bytes());
  if (!dump) return Error{fmt::format("cannot read `{}`: {}", path.string(), dump.error().message)};
  return dump;
}

}  // namespace gpudiag
