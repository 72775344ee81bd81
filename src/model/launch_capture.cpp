#include "model/launch_capture.h"

#include <algorithm>

namespace gpudiag {

std::vector<MemorySpan> joined_spans(std::vector<MemorySpan> spans, std::uint64_t unit) {
  std::ranges::sort(spans, {}, [](const MemorySpan& span) { return span.address.value; });
  std::vector<MemorySpan> joined;
  for (const MemorySpan& span : spans) {
    const std::uint64_t first = span.address.value / unit * unit;
    const std::uint64_t end = (span.end() + unit - 1) / unit * unit;
    if (joined.empty() || first > joined.back().end()) joined.push_back({{first}});
    joined.back().bytes = std::max(joined.back().bytes, end - joined.back().address.value);
  }
  return joined;
}

}  // namespace gpudiag
