// C++ names: demangling, and taking a function's signature apart.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpudiag {

// A name that is not mangled comes back as it is.
std::string demangle(const std::string& name);

// "ns::scale" for "void ns::scale<float>(float*, int)".
std::string bare_name(std::string_view signature);

// Empty for a name without a parameter list, as a C, Fortran or Triton kernel has.
std::optional<std::vector<std::string>> parameter_types(std::string_view signature);

}  // namespace gpudiag
