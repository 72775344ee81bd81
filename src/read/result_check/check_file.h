// Reads the result checks that programs leave through gpudiag/result_check.h.
#pragma once

#include <optional>
#include <string_view>

#include "gpudiag/evidence.h"
#include "gpudiag/result.h"

namespace gpudiag {

// One of the two is set.
struct MeasuredCheck {
  std::optional<ValueCheck> values;
  std::optional<LineCheck> lines;
};

// `output` is the program's standard output, which a check of lines is measured against.
Result<MeasuredCheck> measure_check(std::string_view file, std::string_view output);

}  // namespace gpudiag
