// Fills in an `IndexSurvey` from the bytes of its array.
#pragma once

#include <string_view>

#include "gpudiag/evidence.h"

namespace gpudiag {

// `bytes` holds whole elements, from number `first` on. Earlier elements are to be given first.
void tally_indices(std::string_view bytes, std::uint64_t first, IndexSurvey& survey);

// The one that explains the failure. Nothing if none does, or if it could be either of two.
std::optional<IndexSurvey> telling_survey(std::vector<IndexSurvey> surveys);

}  // namespace gpudiag
