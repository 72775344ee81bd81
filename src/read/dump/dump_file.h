// Opens a GPU core dump from a file or a stream, compressed or not.
#pragma once

#include "base/input_stream.h"
#include "gpudiag/dump.h"

namespace gpudiag {

// A dump that is compressed or comes through a pipe is unpacked into a sparse file in TMPDIR, up to 256 GiB.
Result<Dump> read_dump_file(const fs::path& path);

// The same, where `path` has been opened already.
Result<Dump> read_dump_file(const fs::path& path, InputStream& stream);

}  // namespace gpudiag
