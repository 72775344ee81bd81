// What the asserts in PyTorch's kernels mean to the one who called them.
#pragma once

#include <optional>
#include <string>

namespace gpudiag {

struct AssertMeaning {
  std::string meaning;
  std::string help;
};

// `kernel` is mangled.
bool is_known_to_assert(const std::string& kernel, const std::string& condition);

std::optional<AssertMeaning> meaning_of_assert(const std::string& condition);

}  // namespace gpudiag
