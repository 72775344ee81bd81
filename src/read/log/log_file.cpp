#include "read/log/log_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <deque>
#include <future>
#include <thread>

#include "base/json_mapping.h"
#include "read/log/capture_sieve.h"
#include "read/log/json_texts.h"
#include "read/log/log_reader.h"
#include "read/log/report_sieve.h"
#include "read/log/wrapped_lines.h"

namespace gpudiag {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto kProgressPause = std::chrono::milliseconds(250);
constexpr std::uint64_t kPieceBytes = std::uint64_t{1} << 21U;
constexpr std::size_t kStepBytes = std::size_t{1}
                                   << 17U;  // It stays in the cache from the copy to the search.
constexpr std::uint64_t kLargeBytes = 4 * kPieceBytes;
constexpr std::size_t kMostCopiedBytes = std::size_t{1} << 17U;  // From a terminal.
const Pattern kJsonStart = R"(^(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*")";
const Pattern kDeepJson = R"(^\s*(?:\[\s*|\{\s*"[^"]*"\s*:\s*){129})";
const Pattern kPacked = R"(^(?:PK\x03\x04|BZh\d1AY|\x04\x22\x4d\x18|7z\xbc\xaf))";

// One core cannot copy and search a file as fast as the page cache gives it. `on_piece` is told how far it
// has got. Returns false, having stopped, if the file may hold a report, whose lines must come in order.
Result<bool> feed_in_parallel(const fs::path& path, std::uint64_t start, std::uint64_t size,
                              LogReader& reader, const std::function<void(std::uint64_t)>& on_piece) {
  using Piece = Result<LineFinder::Skimmed>;
  constexpr std::size_t kThreads = 4;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const auto skim = [&](std::uint64_t offset) -> Piece {
    std::string buffer(kStepBytes, '\0');
    int error = 0;
    LineFinder::Skimmed piece = LineFinder::skim([&, end = offset + kPieceBytes] {
      const ssize_t count =
          pread(file.get(), buffer.data(), std::min(kStepBytes, end - offset), static_cast<off_t>(offset));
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
    if (reader.has_seen_a_report() ||
        (pieces.size() == 1 && piece->tail.find(ReportSieve::kMarker) != std::string::npos))
      return false;
    on_piece(std::min(next, size));
  }
  std::string tail(LogCourse::kTailBytes, '\0');
  if (pread(file.get(), tail.data(), tail.size(), static_cast<off_t>(size - tail.size())) > 0)
    reader.keep_as_tail(tail);
  return true;
}

std::optional<double> time_of_file(const fs::path& path) {
  struct stat status{};
  if (path == "-" || stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return static_cast<double>(status.st_mtime);
}

class LogAndReports {
 public:
  explicit LogAndReports(const fs::path& path) : path_(path), reader_(log_name(path), tally_) {}

  void feed(std::string_view bytes) { sieve_.feed(bytes); }
  LogReader& reader() { return reader_; }

  void feed_whole(std::string_view text) {
    if (text.find(ReportSieve::kMarker) != std::string_view::npos ||
        CaptureSieve::has_escaped_capture(text)) {
      feed(text);
    } else if (const auto log =
                   kJsonStart.occurs_in(text.substr(0, 256)) ? json_as_log(text) : std::nullopt) {
      feed(*log);
    } else {
      feed(text.size() <= kMostCopiedBytes && !CaptureSieve::has_marker(text) ? with_lines_rejoined(text)
                                                                              : text);
    }
  }

  ReadLog finish() {
    std::vector<Result<Report>> reports = sieve_.finish();
    std::vector<Capture> captures = captures_.finish();
    reader_.finish();
    ReadLog read{tally_.evidence(), std::move(reports), std::move(captures)};
    read.log.written_at = time_of_file(path_);
    return read;
  }

 private:
  fs::path path_;
  EventTally tally_;
  LogReader reader_;
  CaptureSieve captures_{[this](std::string_view bytes) { reader_.feed(bytes); }};
  ReportSieve sieve_{[this](std::string_view bytes) { captures_.feed(bytes); }};
};

}  // namespace

bool is_packed(std::string_view start) { return kPacked.occurs_in(start.substr(0, 16)); }

bool is_utf16(std::string_view start) {
  return start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff");
}

Result<> check_text(std::string_view start) {
  if (is_utf16(start)) return Error{"it is UTF-16 text; convert it with `iconv -f utf-16 -t utf-8`"};
  if (is_packed(start))
    return Error{"it is a binary file, packed otherwise than by gzip, xz, zstd, tar or zip; unpack it first"};

  if (start.find_first_of("[{") < 16 && kDeepJson.occurs_in(start))
    return Error{"it is JSON that is nested more than 128 levels deep"};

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

ReadLog read_log_text(const fs::path& path, std::string_view text) {
  LogAndReports both(path);
  both.feed_whole(text);
  return both.finish();
}

Result<ReadLog> read_log(const fs::path& path, InputStream& stream, const Progress& on_progress) {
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
  if (const Result<> is_text = check_text(stream.block().substr(text == std::string_view::npos ? 0 : text));
      !is_text)
    return is_text.error();

  const std::string name = log_name(path);
  std::error_code unknown;
  const std::uintmax_t size = fs::file_size(path, unknown);
  bool shown = false;
  auto show = [&, next = Clock::now() + kProgressPause](std::uint64_t bytes) mutable {
    if (Clock::now() < next) return;
    next = Clock::now() + kProgressPause;
    shown = true;
    on_progress(fmt::format("reading {}: {} MB{}", printable(fs::path(name).filename().string()),
                            bytes / 1'000'000, unknown ? "" : fmt::format(" of {}", size / 1'000'000)));
  };
  std::optional<LogAndReports> both(std::in_place, path);
  // Lines of JSON are a stream like any other, but one document has to be seen whole.
  const bool is_document = kJsonStart.occurs_in(stream.block().substr(0, 256)) &&
                           stream.block().find("}\n{") == std::string_view::npos;
  const bool is_large =
      path != "-" && !unknown && size >= kLargeBytes && !stream.is_compressed() && !is_document;
  if (stream.is_last_block() || is_document) {
    const std::string beginning = stream.rest(kMostJsonBytes);
    if (stream.block().empty()) {
      both->feed_whole(beginning);
    } else {
      both->feed(beginning);
    }
  }
  const Result<bool> is_done =
      is_large && !stream.block().empty() ? feed_in_parallel(path, start, size, both->reader(), show) : false;
  if (is_done && !*is_done) {
    if (is_large && !stream.block().empty()) both.emplace(path);
    for (; !stream.block().empty(); stream.advance()) {
      both->feed(stream.block());
      show(stream.bytes_taken());
    }
  }
  if (shown) on_progress("");
  if (!is_done) return is_done.error();
  ReadLog read = both->finish();
  if (!stream.problem().empty()) read.log.gaps.push_back({"the rest of " + name, stream.problem()});
  return read;
}

}  // namespace gpudiag
