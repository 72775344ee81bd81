// For a forked child, which is not to keep its parent's files open. Neither function allocates.
#pragma once

namespace gpudiag {

void close_descriptors_from(int first);

// They stay open until `exec` has succeeded.
void close_descriptors_at_exec_from(int first);

}  // namespace gpudiag
