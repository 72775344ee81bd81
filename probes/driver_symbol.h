// Nothing of gpudiag's links the driver: what needs it looks its functions up at run time.
#pragma once

// cuda.h renames a function to its current version with a macro. Passed on by another macro, as in
// `#define FIND(f) dlsym(library, GPUDIAG_SYMBOL_NAME(f))`, the name arrives here with that done.
#define GPUDIAG_SYMBOL_NAME(function) #function

namespace gpudiag {

inline constexpr const char* kDriverLibrary = "libcuda.so.1";

}  // namespace gpudiag
