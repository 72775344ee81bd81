// Reads a Python pickle as data. One that names a class or a function is refused, so nothing in it can be
// run.
#pragma once

#include "gpudiag/result.h"
#include "read/flight/data_tree.h"

namespace gpudiag {

// Of protocols 2 to 5. The tree points into `bytes`.
Result<DataTree> read_pickle(std::string_view bytes);

}  // namespace gpudiag
