#include "read/dump/dump_file.h"

#include "base/scratch_folder.h"
#include "read/dump/reader.h"
#include "read/dump/sections.h"

namespace gpudiag {
namespace {

constexpr std::uint64_t kMostBytes = std::uint64_t{256} << 30U;

Result<Dump> read_plain(const fs::path& path) {
  const Result<MappedFile> file = MappedFile::open(path);
  return file ? read_dump(file->bytes()) : file.error();
}

Result<Dump> read_either(const fs::path& path, InputStream& stream) {
  if (stream.block().empty()) return Error{"it is empty"};
  if (!stream.is_compressed() && path != "-" && type_of(path) == fs::file_type::regular)
    return read_plain(path);

  if (const Result<> is_dump = dump::check_dump_header(stream.block()); !is_dump) return is_dump.error();
  const Result<ScratchFolder> scratch = ScratchFolder::create();
  if (!scratch) return scratch.error();
  if (const Result<> saved = stream.save(scratch->path() / "dump", kMostBytes); !saved) return saved.error();
  Result<Dump> dump = read_plain(scratch->path() / "dump");
  if (stream.problem().empty()) return dump;
  if (!dump) return Error{stream.problem()};
  dump->problems.push_back(stream.problem());
  return dump;
}

}  // namespace

Result<Dump> read_dump_file(const fs::path& path, InputStream& stream) {
  Result<Dump> dump = read_either(path, stream);
  if (!dump) return unreadable(path, dump.error());
  return dump;
}

Result<Dump> read_dump_file(const fs::path& path) {
  // A named pipe among the evidence must not be waited for.
  if (const Result<MappedFile> regular = MappedFile::open(path); !regular) return regular.error();
  Result<InputStream> stream = InputStream::open(path);
  return stream ? read_dump_file(path, *stream) : unreadable(path, stream.error());
}

}  // namespace gpudiag
