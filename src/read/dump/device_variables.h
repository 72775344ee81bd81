// The `__device__` variables in a program's GPU code. The driver cannot list them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpudiag::dump {

struct DeviceVariable {
  std::string name;
  bool is_a_table = false;  // It is large and has first values, so kernels most likely only read it.
};

// `image` is a cubin, a fat binary or PTX. Nothing where they cannot be listed: LZ4 has packed the code, or
// it is only PTX, and may have some.
std::optional<std::vector<DeviceVariable>> device_variables(std::string_view image);

}  // namespace gpudiag::dump
