#include "collect/node/kernel_log.h"

#include <sys/klog.h>

#include <cmath>
#include <cstring>
#include <ctime>
#include <deque>

#include <chrono>
#include "base/input_stream.h"
#include "read/log/line_finder.h"
#include "read/log/log_line.h"

namespace gpudiag {
namespace {

constexpr std::size_t kMostOfAKind = 3;
constexpr std::size_t kMostKinds = 128;
constexpr double kYearSeconds = 366 * 86'400;
const Pattern kDriversError =
    R"((?P<kind>S?Xid \([^)]*\): \d+|NVRM: .*(?:fallen off the bus|RmInitAdapter failed)))";

std::optional<double> age_of(const Stamp& stamp) {
  if (!stamp.seconds) return stamp.uptime ? std::optional(uptime_seconds() - *stamp.uptime) : std::nullopt;
  const std::time_t now = std::time(nullptr);
  if (stamp.has_zone) return static_cast<double>(now) - *stamp.seconds;
  std::tm local{};
  if (localtime_r(&now, &local) == nullptr) return std::nullopt;
  if (!stamp.has_year) local.tm_year = 100;
  const double age = static_cast<double>(timegm(&local)) - *stamp.seconds;
  return stamp.has_year ? age : std::remainder(age, kYearSeconds);
}

class RecentLines {
 public:
  explicit RecentLines(double within_seconds) : within_seconds_(std::min(within_seconds, uptime_seconds())) {}

  void take(const LineFinder::Found& found) {
    constexpr double kClockSlack = 120;
    const std::optional<Match> kind = kDriversError.find(found.text);
    if (!kind || (kinds_.size() == kMostKinds && !kinds_.contains((*kind)["kind"]))) return;
    const double age = age_of(unwrap_line(found.text).at(0).stamp).value_or(0);
    if (age > within_seconds_ || age < -kClockSlack) return;
    auto& lines = kinds_[(*kind)["kind"]];
    lines.emplace_back(found.number, found.text.substr(0, 500));
    if (lines.size() > kMostOfAKind) lines.erase(lines.begin() + 1);  // The first often tells most.
  }

  [[nodiscard]] std::vector<std::string> in_order() const {
    std::multimap<std::uint64_t, std::string> sorted;
    for (const auto& [kind, lines] : kinds_) sorted.insert(lines.begin(), lines.end());
    std::vector<std::string> lines;
    lines.reserve(sorted.size());
    for (const auto& [number, line] : sorted) lines.push_back(line);
    return lines;
  }

 private:
  double within_seconds_;
  std::map<std::string, std::deque<std::pair<std::uint64_t, std::string>>> kinds_;
};

Result<> feed_from_kernel(LineFinder& finder) {
  constexpr int kReadAll = 3;
  constexpr int kBufferSize = 10;
  // The prefixes that the kernel adds are not counted in the size of its buffer.
  std::string text(2 * static_cast<std::size_t>(std::max(klogctl(kBufferSize, nullptr, 0), 1 << 16)), '\0');
  const int size = klogctl(kReadAll, text.data(), static_cast<int>(text.size()));
  if (size < 0)
    return Error{errno == EPERM ? "not permitted to read the kernel log"
                                : std::string("the kernel log cannot be read: ") + std::strerror(errno)};
  text.resize(static_cast<std::size_t>(size));
  if (text.empty()) return Error{"the kernel log is empty here"};
  finder.feed(text);
  return {};
}

Result<> feed_from_file(const fs::path& file, LineFinder& finder) {
  Result<InputStream> stream = InputStream::open(file);
  if (!stream) return unreadable(file, stream.error());
  for (; !stream->block().empty(); stream->advance()) finder.feed(stream->block());
  return stream->problem().empty() ? Result<>() : unreadable(file, {stream->problem()});
}

}  // namespace

KernelLog read_kernel_log(const fs::path& file, double within_seconds) {
  RecentLines recent(within_seconds);
  LineFinder finder([&](const LineFinder::Found& found) { recent.take(found); });
  const Result<> read = file.empty() ? feed_from_kernel(finder) : feed_from_file(file, finder);
  finder.finish();
  return {read ? "" : read.error().message, recent.in_order()};
}

double uptime_seconds() {
  return static_cast<double>(
      std::chrono::floor<std::chrono::seconds>(std::chrono::steady_clock::now().time_since_epoch()).count());
}

}  // namespace gpudiag
