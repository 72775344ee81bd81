// Measures an array against what was expected, and looks for a pattern in what is wrong.
#pragma once

#include <string_view>

#include "gpudiag/evidence.h"
#include "gpudiag/result.h"

namespace gpudiag {

// `values` holds the expected elements and then as many actual ones, in any alignment. Fills in all of
// the check but its name, address and extents. Takes time in proportion to the array, and no memory.
Result<ValueCheck> compare_values(std::string_view type, std::string_view values, double tolerance);

}  // namespace gpudiag
