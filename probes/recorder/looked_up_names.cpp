#include "recorder/looked_up_names.h"

namespace gpudiag::recorder {
namespace {

// A framework that loads its kernels eagerly looks up tens of thousands.
constexpr std::size_t kMostNameBytes = std::size_t{16} << 20U;
constexpr std::size_t kBytesOfAnEntry = 64;

}  // namespace

void LookedUpNames::add(const LookupRequest& lookup) {
  const char* given = lookup.name != nullptr ? lookup.name : find(lookup.same_as);
  std::string name = given != nullptr ? given : "";
  if (const auto stale = names_.extract(lookup.function)) bytes_ -= kBytesOfAnEntry + stale.mapped().size();
  if (name.empty() || bytes_ + kBytesOfAnEntry + name.size() > kMostNameBytes) return;
  bytes_ += kBytesOfAnEntry + name.size();
  names_.emplace(lookup.function, std::move(name));
}

const char* LookedUpNames::find(CUfunction function) const {
  const auto known = names_.find(function);
  return known != names_.end() ? known->second.c_str() : nullptr;
}

}  // namespace gpudiag::recorder
