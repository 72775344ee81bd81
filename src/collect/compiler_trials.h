// Builds and runs the program of the case `compiler-crash` with each GPU compiler of this node.
#pragma once

#include "base/files.h"
#include "collect/child/spawn.h"
#include "gpudiag/commands.h"
#include "model/toolchain.h"

namespace gpudiag {

// Refuses a `--compiler` that is not there.
Result<> check_compilers(const RunOptions& options);

// `gpu` is null where none can be used, and `environment` then hides any that there is.
Result<ToolchainTrials> try_compilers(const RunOptions& options, const Gpu* gpu,
                                      const EnvironmentChanges& environment, const fs::path& folder);

}  // namespace gpudiag
