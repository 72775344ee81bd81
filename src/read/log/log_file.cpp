#include "read/log/log_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include <fcntl.h>
#include <cstring>
#include <deque>
#include <future>
#include <thread>
#include "read/log/log_reader.h"

namespace gpudiag {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto kProgressPause = std::chrono::milliseconds(250);
constexpr std::uint64_t kPieceBytes = std::uint64_t{1} << 21U;
constexpr std::size_t kStepBytes = std::size_t{1}
                                   << 17U;  // It stays in the cache from the copy to the search.
constexpr std::uint64_t kLargeBytes = 4 * kPieceBytes;

// One core cannot copy and search a file as fast as the page cache gives it. `on_piece` is told how far it
// has got.
Result<> feed_in_parallel(const fs::path& path, std::uint64_t start, std::uint64_t size, LogReader& reader,
                          const std::function<void(std::uint64_t)>& on_piece) {
  using Piece = Result<LineFinder::Skimmed>;
  constexpr std::size_t kThreads = 4;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const auto skim = [&](std::uint64_t offset) -> Piece {
    std::string buffer(kStepBytes, '\0');
    int error = 0;
    LineFinder::Skimmed piece = LineFinder::skim([&, end = offset + kPieceBytes] {
      const ssize_t count =
          pread(file.get(), buffer.data(), std::min(buffer.size(), end - offset), static_cast<off_t>(offset));
      if (count < 0) error = errno;
      const std::string_view bytes(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
      offset += bytes.size();
      return bytes;
    });
    return error == 0 ? Piece(std::move(piece)) : Error{std::strerror(error)};
  };
  std::deque<std::future<Piece>> pieces;
  for (std::uint64_t next = start; next < size || !pieces.empty(); pieces.pop_front()) {
    for (; next < size && pieces.size() < kThreads; next += kPieceBytes)
      pieces.push_back(std::async(std::launch::async | std::launch::deferred, skim, next));
    const Piece piece = pieces.front().get();
    if (!piece) return piece.error();
    reader.feed(*piece);
    on_piece(std::min(next, size));
  }
  return {};
}

}  // namespace

Result<> check_text(std::string_view start) {
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff"))
    return Error{"it is UTF-16 text; convert it with `iconv -f utf-16 -t utf-8`"};
  if (contains_pattern(start.substr(0, 16), R"(^(?:PK\x03\x04|BZh\d1AY|\x04\x22\x4d\x18|7z\xbc\xaf))"))
    return Error{"it is a binary file, packed otherwise than by gzip, xz or zstd; unpack it first"};

  // A crash leaves long runs of NULs in a log, which count as one.
  start = start.substr(0, 16'384);
  std::size_t odd = 0;
  for (std::size_t i = 0; i < start.size(); ++i) {
    const auto byte = static_cast<unsigned char>(start[i]);
    const bool is_usual = byte >= ' ' || byte == '\x1b' || (byte >= '\a' && byte <= '\r');
    if (!is_usual && (byte != 0 || i == 0 || start[i - 1] != 0)) ++odd;
  }
  const auto size = start.size() - static_cast<std::size_t>(std::ranges::count(start, '\0'));
  if (odd * 25 > size) return Error{"it is a binary file, not a log, a GPU core dump or a report"};
  return {};
}

std::string log_name(const fs::path& path) { return path == "-" ? "standard input" : path.string(); }

Result<> read_log(const fs::path& path, InputStream& stream, EventTally& tally, const Progress& on_progress) {
  // A log that was rotated under its writer begins with a hole.
  std::uint64_t start = 0;
  for (; !stream.is_last_block() && stream.block().find_first_not_of('\0') == std::string_view::npos &&
         type_of(path) != fs::file_type::character;
       stream.advance())
    start += stream.block().size();
  const std::size_t text = stream.block().find_first_not_of(std::string_view("\0 \t\r\n", 5));
  if (text == std::string_view::npos && stream.is_last_block() &&
      stream.block().find('\n') != std::string_view::npos)
    return Error{"it is empty, but for blank lines"};
  if (Result<> is_text = check_text(stream.block().substr(text == std::string_view::npos ? 0 : text));
      !is_text)
    return is_text;

  const std::string name = log_name(path);
  std::error_code unknown;
  const std::uintmax_t size = fs::file_size(path, unknown);
  LogReader reader(name, tally);
  bool shown = false;
  auto show = [&, next = Clock::now() + kProgressPause](std::uint64_t bytes) mutable {
    if (Clock::now() < next) return;
    next = Clock::now() + kProgressPause;
    shown = true;
    on_progress(fmt::format("reading {}: {} MB{}", printable(fs::path(name).filename().string()),
                            bytes / 1'000'000, unknown ? "" : fmt::format(" of {}", size / 1'000'000)));
  };
  Result<> read;
  if (path != "-" && !unknown && size >= kLargeBytes && !stream.is_compressed()) {
    read = feed_in_parallel(path, start, size, reader, show);
  } else {
    for (; !stream.block().empty(); stream.advance()) {
      reader.feed(stream.block());
      show(stream.bytes_taken());
    }
  }
  if (shown) on_progress("");
  reader.finish();
  return read;
}

}  // namespace gpudiag
