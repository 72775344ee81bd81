#include "base/words.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <cstring>

namespace gpudiag::words {

std::string number(std::uint64_t value) { return fmt::format("{}", fmt::group_digits(value)); }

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

std::string utc(std::chrono::system_clock::time_point time) {
  return fmt::format("{:%FT%TZ}", fmt::gmtime(std::chrono::system_clock::to_time_t(time)));
}

}  // namespace gpudiag::words
