// The evidence of one `gpudiag check`, as a folder.
#pragma once

#include "base/files.h"
#include "model/node_evidence.h"

namespace gpudiag {

inline constexpr std::string_view kCheckFile = "check-evidence.json";

Result<> write_check_evidence(const fs::path& folder, const CheckEvidence& evidence);
Result<CheckEvidence> read_check_evidence(const fs::path& folder);

}  // namespace gpudiag
