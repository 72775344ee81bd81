// NCCL takes one profiler plugin. It gets gpudiag's only where it would otherwise have none.
#pragma once

namespace gpudiag::preload {

// What NCCL is told when it asks for NCCL_PROFILER_PLUGIN. Null leaves it to its own search.
const char* choose_nccl_plugin();

}  // namespace gpudiag::preload
