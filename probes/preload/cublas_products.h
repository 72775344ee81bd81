// Stands in front of cuBLAS's matrix products, whose sizes never reach the driver in a form that can be read.
#pragma once

namespace gpudiag::preload {

// In the modules that have been loaded since the last call. With none, it costs next to nothing.
void hook_products();

}  // namespace gpudiag::preload
