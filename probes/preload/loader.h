// The dynamic loader's own functions, which this library's `dlsym` and `dlopen` stand in front of.
#pragma once

namespace gpudiag::preload {

// The next definition after this library's, or null.
void* next_symbol(const char* name);

// The driver's own definition, or null. It never loads the driver.
void* driver_symbol(const char* name);

// In a library that is loaded, or in those that it needs. Null if they have none.
void* symbol_of_library(const char* file, const char* name);

// So that the functions which were found in it stay valid.
void keep_loaded(const char* file);

bool is_in_this_library(const void* address);

}  // namespace gpudiag::preload
