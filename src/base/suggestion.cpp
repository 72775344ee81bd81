#include <algorithm>
#include <numeric>

#include "gpudiag/commands.h"

namespace gpudiag {
namespace {

// Insertions, deletions and substitutions.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string did_you_mean(std::string_view typed, std::span<const std::string> known) {
  const auto distance = [&](const std::string& word) {
    const bool part = typed.size() >= 4 && word.find(typed) != std::string::npos;
    return part ? 1 : edit_distance(typed, word);
  };
  const auto nearest = std::ranges::min_element(known, {}, distance);
  const std::size_t allowed = std::max<std::size_t>(2, typed.size() / 3);
  if (nearest == known.end() || distance(*nearest) > allowed || distance(*nearest) >= nearest->size())
    return {};
  return "; did you mean `" + *nearest + "`?";
}

}  // namespace gpudiag
