#include "collect/held/index_reading.h"

#include "model/index_survey.h"

namespace gpudiag {
namespace {

constexpr std::uint64_t kMostIndexBytes = std::uint64_t{256} << 20U;
constexpr std::uint64_t kIndicesAtOnce = std::uint64_t{1} << 20U;

Result<> answer_question(HeldProcess& process, IndexSurvey& survey) {
  const auto tally_some = [&](std::uint64_t first, std::uint64_t count) -> Result<> {
    const Result<std::string> bytes =
        process.read(survey.address.value + first * survey.element_bytes, count * survey.element_bytes);
    if (!bytes) return bytes.error();
    tally_indices(*bytes, first, survey);
    return {};
  };
  if (survey.count > kMostIndexBytes / survey.element_bytes) survey.count.reset();
  if (!survey.count && survey.suspects.empty()) return Error{"its indices take more than 256 MiB"};
  for (const std::uint64_t element : survey.count ? std::vector<std::uint64_t>() : survey.suspects) {
    if (Result<> read = tally_some(element, 1); !read) return read;
  }
  const std::uint64_t count = survey.count.value_or(0);
  for (std::uint64_t first = 0; first < count; first += kIndicesAtOnce) {
    if (Result<> read = tally_some(first, std::min(kIndicesAtOnce, count - first)); !read) return read;
  }
  return {};
}

}  // namespace

void survey_indices(HeldProcess& process, std::vector<IndexSurvey> questions, Witnessed& witnessed) {
  for (IndexSurvey& question : questions) {
    if (const Result<> read = answer_question(process, question); !read) {
      witnessed.unread_because = read.error().message;
      return;
    }
  }
  witnessed.indices = telling_survey(std::move(questions));
}

}  // namespace gpudiag
