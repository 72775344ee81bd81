// Reads the answers of NCCL's RAS service as `ncclras --format json` prints them, one after another.
#pragma once

#include "gpudiag/result.h"
#include "model/collectives.h"

namespace gpudiag {

inline constexpr std::size_t kMostRasJsonBytes = std::size_t{64} << 20U;

bool is_ras_json(std::string_view start);

// The last two. Other text may stand around and between them. The error does not name the file.
Result<std::vector<RasAnswer>> read_ras_json(std::string_view text, const std::string& file);

}  // namespace gpudiag
