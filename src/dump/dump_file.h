// Opens a GPU core dump from a file, compressed or not.
#pragma once

#include "base/files.h"
#include "gpudiag/dump.h"

namespace gpudiag {

// Whether a file that begins with `start` is ELF, or compressed by gzip, xz or zstd.
bool may_be_dump(std::string_view start);

// A compressed dump is unpacked into a sparse file in TMPDIR, up to 256 GiB.
Result<Dump> read_dump_file(const fs::path& path);

}  // namespace gpudiag
