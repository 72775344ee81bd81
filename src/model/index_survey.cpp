#include "model/index_survey.h"

#include <algorithm>

#include "base/bytes.h"

namespace gpudiag {
namespace {

std::int64_t index_at(std::string_view bytes, std::uint64_t place, const IndexSurvey& survey) {
  if (survey.element_bytes == sizeof(std::int64_t)) return load_at<std::int64_t>(bytes, place);
  if (survey.is_unsigned) return load_at<std::uint32_t>(bytes, place);
  return load_at<std::int32_t>(bytes, place);
}

}  // namespace

void tally_indices(std::string_view bytes, std::uint64_t first, IndexSurvey& survey) {
  const auto is_a_suspect = [&](std::uint64_t element) {
    return std::ranges::binary_search(survey.suspects, element);
  };
  for (std::uint64_t place = 0; place < bytes.size() / survey.element_bytes; ++place) {
    const std::int64_t index = index_at(bytes, place, survey);
    if ((index >= survey.lowest && index < survey.bound) || index == survey.ignored) continue;
    ++survey.out_of_range;
    const bool is_a_suspects = is_a_suspect(first + place);
    if (is_a_suspects) ++survey.suspects_out_of_range;
    const bool is_the_first_suspects = is_a_suspects && survey.suspects_out_of_range == 1;
    if (survey.element && !is_the_first_suspects) continue;
    survey.element = first + place;
    survey.value = index;
  }
}

std::optional<IndexSurvey> telling_survey(std::vector<IndexSurvey> surveys) {
  std::erase_if(surveys, [](const IndexSurvey& survey) {
    if (survey.basis == IndexSurvey::Basis::load) return survey.suspects_out_of_range == 0;
    // An array that is mostly out of a range which was only guessed is no index into that.
    const bool is_something_else =
        survey.basis == IndexSurvey::Basis::sizes && 2 * survey.out_of_range > survey.count.value_or(0) + 1;
    return survey.out_of_range == 0 || is_something_else;
  });
  if (surveys.empty() || (surveys.size() > 1 && surveys[0].basis != IndexSurvey::Basis::known_kernel))
    return std::nullopt;
  surveys[0].suspects.clear();
  return std::move(surveys[0]);
}

}  // namespace gpudiag
