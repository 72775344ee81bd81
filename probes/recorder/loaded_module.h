// Finds the program or the library that holds an address. `_dl_find_object` would need glibc 2.35.
#pragma once

#include <cstdint>
#include <string_view>

#include "contract/recording_format.h"

namespace gpudiag::recorder {

struct LoadedModule {
  format::Module bounds{};     // Of the one segment that holds the address.
  const char* name = nullptr;  // Empty for the program, and null where no file holds the address.
  std::string_view build_id;
};

LoadedModule module_holding(std::uint64_t address);

}  // namespace gpudiag::recorder
