#include "base/words.h"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <ranges>
#include <span>

namespace gpudiag::words {

std::string number(std::uint64_t value) { return fmt::format("{}", fmt::group_digits(value)); }

std::string signed_number(std::int64_t value) {
  const auto bits = static_cast<std::uint64_t>(value);
  return value < 0 ? "-" + number(0 - bits) : number(bits);
}

std::string counted(std::uint64_t value, std::string_view singular) {
  return fmt::format("{} {}{}", number(value), singular, value == 1 ? "" : "s");
}

std::string sized(std::uint64_t bytes, std::string_view thing) {
  constexpr std::uint64_t kMiB = 1U << 20U;
  const bool whole = bytes >= kMiB && bytes % kMiB == 0;
  const std::string digits = number(whole ? bytes / kMiB : bytes);
  const std::string leading = digits.substr(0, digits.find(','));
  const bool vowel = leading.starts_with('8') || leading == "11" || leading == "18";
  return fmt::format("{} {}{} {}", vowel ? "an" : "a", digits, whole ? " MiB" : "-byte", thing);
}

std::string size(std::uint64_t bytes) {
  constexpr double kMiB = 1 << 20;
  const double mebibytes = static_cast<double>(bytes) / kMiB;
  if (mebibytes < 0.1) return counted(bytes, "byte");
  const bool is_large = mebibytes >= 1000;
  const double amount = is_large ? mebibytes / 1024 : mebibytes;
  return fmt::format("{} {}",
                     amount >= 1000 ? number(static_cast<std::uint64_t>(std::llround(amount)))
                                    : fmt::format("{:.4g}", std::round(amount * 10) / 10),
                     is_large ? "GiB" : "MiB");
}

std::string hex(std::uint64_t value) { return fmt::format("{:#x}", value); }

std::string dim(const Dim3& value) { return fmt::format("({})", fmt::join(value, ",")); }

std::string version(Version value) { return fmt::format("{}.{}", value.major, value.minor); }

std::string place(const SourceFrame& frame) {
  if (frame.file.empty()) return frame.function;
  return frame.line ? fmt::format("{}:{}", frame.file, *frame.line) : frame.file;
}

std::string ending(const Outcome& outcome) {
  switch (outcome.ending) {
    case Outcome::Ending::exited:
      return fmt::format("exited with status {}", outcome.exit_status.value_or(0));
    case Outcome::Ending::signalled:
      if (!outcome.signal) return "was killed, or crashed";
      return fmt::format("was ended by signal {} ({})", outcome.signal.value_or(0),
                         strsignal(outcome.signal.value_or(0)));
    case Outcome::Ending::timed_out:
      return fmt::format("had not finished at its deadline, after {:.3g} s", outcome.seconds);
    case Outcome::Ending::interrupted:
      return "was interrupted";
    case Outcome::Ending::not_started:
      break;
  }
  return "could not be started: " + outcome.start_error;
}

std::string process(std::optional<int> rank, std::optional<int> pid, std::string_view host) {
  const std::string on_host = host.empty() ? "" : fmt::format(" on {}", host);
  if (!pid) return (rank ? fmt::format("rank {}", *rank) : "a process") + on_host;
  return rank ? fmt::format("rank {} (process {}{})", *rank, *pid, on_host)
              : fmt::format("process {}{}", *pid, on_host);
}

std::string utc(std::chrono::system_clock::time_point time) {
  return fmt::format("{:%FT%TZ}", fmt::gmtime(std::chrono::system_clock::to_time_t(time)));
}

std::string utc(double unix_seconds) {
  constexpr double kYear2200 = 7.3e9;
  return utc(std::chrono::system_clock::from_time_t(
      static_cast<std::time_t>(std::clamp(unix_seconds, 0.0, kYear2200))));
}

std::optional<double> from_utc(const std::string& text) {
  for (const char* form : {"%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%d"}) {
    std::tm parts{};
    if (const char* rest = strptime(text.c_str(), form, &parts); rest != nullptr && *rest == '\0')
      return static_cast<double>(timegm(&parts));
  }
  return std::nullopt;
}

std::string gpu_uuid(const std::array<std::uint8_t, 16>& bytes) {
  const auto part = [&](std::size_t first, std::size_t count) {
    return fmt::join(std::span(bytes).subspan(first, count), "");
  };
  return fmt::format("GPU-{:02x}-{:02x}-{:02x}-{:02x}-{:02x}", part(0, 4), part(4, 2), part(6, 2), part(8, 2),
                     part(10, 6));
}

std::string lower(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lowered;
}

std::string ranges(const std::set<int>& numbers) {
  std::vector<std::string> parts;
  for (auto next = numbers.begin(); next != numbers.end();) {
    const int first = *next;
    int last = first;
    for (++next; next != numbers.end() && *next - 1 == last; ++next) ++last;
    parts.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  return fmt::to_string(fmt::join(parts, ","));
}

std::string command_line(const std::vector<std::string>& words) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::strchr("-_=+.,/:@%", c) != nullptr;
  };
  std::string line;
  for (const std::string& word : words) {
    if (!line.empty()) line += ' ';
    line += !word.empty() && std::ranges::all_of(word, is_plain)
                ? word
                : fmt::format("'{}'", fmt::join(split(word, '\''), R"('\'')"));
  }
  return line;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(text, separator)) parts.emplace_back(part.begin(), part.end());
  return parts;
}

double unix_seconds() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace gpudiag::words
