// Stands in front of driver functions, whether a program links them or looks them up.
#pragma once

#include <string_view>

namespace gpudiag::preload {

bool is_hooked(std::string_view symbol);

// What to hand a program that has looked up `function`: its hook if it is the driver's own, or else itself.
// `name` may lack the suffixes of the function's symbol, as it does for cuGetProcAddress.
void* in_front_of(std::string_view name, void* function);

}  // namespace gpudiag::preload
