#include "model/guilty_launch.h"

#include <span>

#include "contract/recording_format.h"

namespace gpudiag {

bool has_arguments(const Launch& launch, const std::vector<Bytes>& all) {
  if (all.size() < launch.arguments.size()) return true;
  if (!std::equal(launch.arguments.begin(), launch.arguments.end(), all.begin())) return false;
  if (!launch.digest || all.size() == launch.arguments.size()) return true;
  std::uint64_t digest = 0;
  for (const Bytes& value : std::span(all).subspan(launch.arguments.size()))
    digest = format::fold_into_digest(digest, {reinterpret_cast<const char*>(value.data()), value.size()});
  return digest == launch.digest;
}

bool is_live(const Allocation& allocation, std::uint64_t launch) {
  return allocation.launches_before < launch && allocation.launches_before_free.value_or(launch) >= launch;
}

}  // namespace gpudiag
