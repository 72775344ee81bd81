// The dynamic loader's own functions, which this library's `dlsym` and `dlopen` stand in front of.
#pragma once

namespace gpudiag::preload {

// The next definition after this library's, or null.
void* next_symbol(const char* name);

// The driver's own definition, or null. It never loads the driver.
void* driver_symbol(const char* name);

}  // namespace gpudiag::preload
