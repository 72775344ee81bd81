// The captures of one file, without those that only repeat another.
#pragma once

#include <vector>

#include "model/capture.h"

namespace gpudiag {

class FoundCaptures {
 public:
  static constexpr std::size_t kMost = 16'384;

  // `place` is that of the last capture from the same source, and becomes this one's.
  void add(Capture capture, std::optional<std::size_t>& place);
  std::vector<Capture> take(bool titles_are_hosts);

 private:
  std::vector<Capture> all_;
};

}  // namespace gpudiag
