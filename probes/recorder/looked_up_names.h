// The names by which the program has looked its kernels up. Before 545 a driver cannot say a kernel's name.
#pragma once

#include <cuda.h>

#include <string>
#include <unordered_map>

#include "recorder/driver_calls.h"

namespace gpudiag::recorder {

class LookedUpNames {
 public:
  void add(const LookupRequest& lookup);

  // Null where it is not known. It lasts until the next `add`.
  [[nodiscard]] const char* find(CUfunction function) const;

 private:
  // An unloaded kernel's entry stays until the driver gives its handle to another, by a lookup.
  std::unordered_map<CUfunction, std::string> names_;
  std::size_t bytes_ = 0;
};

}  // namespace gpudiag::recorder
