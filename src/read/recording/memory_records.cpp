#include "read/recording/memory_records.h"

#include <span>

#include "base/enum_names.h"

namespace gpudiag {
namespace {

constexpr int kOutOfMemoryError = 2;

Allocation allocation_from(const RecordingFile& file, const format::Allocation& entry) {
  constexpr auto kPools = name_list("", "PyTorch", "XLA", "CuPy", "TensorFlow", "RMM", "the offload runtime");
  const auto pool = static_cast<std::size_t>(entry.pool);
  const bool known =
      entry.kind >= format::AllocationKind::kDevice && entry.kind <= format::AllocationKind::kPinnedHost;
  return {.kind = known ? static_cast<Allocation::Kind>(static_cast<int>(entry.kind) - 1)
                        : Allocation::Kind::device,
          .address = {entry.address},
          .bytes = entry.bytes,
          .context = entry.context,
          .pool = std::string(pool < kPools.size() ? kPools.at(pool) : "a library"),
          .launches_before = entry.launches_before,
          .launches_before_free = entry.freed != 0 ? std::optional(entry.launches_before_free) : std::nullopt,
          .site = file.site(entry.site),
          .free_site = file.site(entry.free_site)};
}

Allocation tensor_from(const RecordingFile& file, const format::Tensor& entry) {
  return {.kind = Allocation::Kind::tensor,
          .address = {entry.address},
          .bytes = entry.bytes,
          .pool = "PyTorch",
          .launches_before = entry.launches_before,
          .launches_before_free = entry.freed != 0 ? std::optional(entry.launches_before_free) : std::nullopt,
          .site = file.site(entry.site)};
}

std::vector<Holding> holdings_from(const RecordingFile& file, std::span<const format::Holder> holders) {
  std::vector<Holding> all;
  for (const format::Holder& holder : holders) {
    if (holder.bytes != 0) all.push_back({file.site(holder.site), holder.bytes, holder.blocks, holder.steps});
  }
  return all;
}

Shortage shortage_from(const RecordingFile& file, const format::Shortage& entry) {
  Shortage shortage{.call = {.launches_before = entry.launches_before,
                             .allocates = true,
                             .bytes = entry.asked_bytes,
                             .error = kOutOfMemoryError,
                             .time_unix_ns = entry.time_unix_ns,
                             .site = site_of(entry.frames)},
                    .retried = (entry.sequel & format::kGrantedThere) != 0,
                    .live_bytes = entry.live_bytes,
                    .own_bytes = entry.own_bytes,
                    .largest = holdings_from(file, entry.holders),
                    .carried_on = (entry.sequel & format::kGrantedElsewhere) != 0};
  if ((entry.sequel & format::kEndedInAnotherError) != 0) shortage.ending = Shortage::Ending::another_error;
  if ((entry.sequel & format::kEndedByChoice) != 0) shortage.ending = Shortage::Ending::by_choice;
  if (entry.by_the_pool != 0) shortage.pool_bytes = entry.pool_bytes;
  if (entry.total_bytes != 0) {
    shortage.free_bytes = entry.free_bytes;
    shortage.total_bytes = entry.total_bytes;
  }
  return shortage;
}

}  // namespace

void read_memory(const RecordingFile& file, Recording& recording) {
  for (const format::Allocation& entry : file.entries<format::Allocation>(format::kAllocations))
    recording.allocations.push_back(allocation_from(file, entry));
  recording.allocations_complete = file.is_whole(format::kAllocations);
  for (const format::Tensor& entry : file.entries<format::Tensor>(format::kTensors))
    recording.tensors.push_back(tensor_from(file, entry));
  for (const format::Usage& entry : file.entries<format::Usage>(format::kUsage))
    recording.usage.push_back({entry.time_unix_ns, entry.bytes, holdings_from(file, entry.holders)});
  for (const format::Shortage& entry : file.entries<format::Shortage>(format::kShortage))
    recording.shortage = shortage_from(file, entry);
}

}  // namespace gpudiag
