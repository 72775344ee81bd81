#include "duration.h"

#include <charconv>
#include <cmath>
#include <map>

namespace gpudiag::cmd {

Result<std::chrono::milliseconds> parse_duration(std::string_view option, std::string_view text) {
  constexpr double kDay = 86'400'000;
  const std::map<std::string_view, double> units = {
      {"", 1000}, {"ms", 1}, {"s", 1000}, {"m", 60'000}, {"h", 3'600'000}};
  double amount = 0;
  const auto unit = units.find({std::from_chars(text.begin(), text.end(), amount).ptr, text.end()});
  const double milliseconds = unit == units.end() ? 0 : amount * unit->second;
  if (milliseconds >= 1 && milliseconds <= kDay) return std::chrono::milliseconds(std::llround(milliseconds));
  return Error{"`" + std::string(option) + " " + std::string(text) +
               "` is not a time from 1ms to 24h, such as 30, 500ms or 2m"};
}

}  // namespace gpudiag::cmd
