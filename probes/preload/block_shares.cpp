#include "preload/block_shares.h"

#include <cupti.h>

#include "preload/own_calls.h"

namespace gpudiag::preload {
namespace {

using lending::Sharing;

constexpr std::size_t kMostShares = 65'536;

Sharing sharing_of(format::AllocationKind kind) {
  switch (kind) {
    case format::AllocationKind::kDevice:
      return Sharing::kByHandle;
    case format::AllocationKind::kMapped:
      return Sharing::kByDescriptor;
    case format::AllocationKind::kPinnedHost:
      return Sharing::kOnTheHost;
    default:
      return Sharing::kNotAtAll;
  }
}

}  // namespace

void BlockShares::follow(const recorder::DriverCall& call, const recorder::Request& request) {
  if (const auto* freed = std::get_if<recorder::FreeRequest>(&request)) remove(freed->address, freed->bytes);
  if (const auto* made = std::get_if<recorder::AllocationRequest>(&request);
      made != nullptr && made->address != 0 && made->bytes != 0)
    add(made->address, made->bytes, sharing_of(made->kind), call.context);
}

void BlockShares::add(std::uint64_t address, std::uint64_t bytes, Sharing sharing, std::uint32_t context) {
  const OwnCalls own;
  CUipcMemHandle handle{};
  if (sharing == Sharing::kByHandle && DRIVER(cuIpcGetMemHandle)(&handle, address) != CUDA_SUCCESS)
    sharing = Sharing::kNotAtAll;
  const lending::Block block{address, bytes, sharing, current_gpu(),
                             std::bit_cast<decltype(block.ipc_handle)>(handle)};
  const std::scoped_lock guard(lock_);
  if (shares_.size() < kMostShares) shares_[address] = {block, context};
}

void BlockShares::remove(std::uint64_t address, std::uint64_t bytes) {
  const std::scoped_lock guard(lock_);
  shares_.erase(shares_.lower_bound(address), shares_.lower_bound(address + bytes));
}

void BlockShares::context_destroyed(std::uint32_t context) {
  const std::scoped_lock guard(lock_);
  std::erase_if(shares_, [&](const auto& entry) { return entry.second.context == context; });
}

std::string BlockShares::listing() {
  const std::scoped_lock guard(lock_);
  std::string all;
  for (const auto& [address, share] : shares_) all += lending::bytes_of(share.block);
  return all;
}

bool BlockShares::is_on_the_host(std::uint64_t address, std::uint64_t bytes) {
  const std::scoped_lock guard(lock_);
  const auto next = shares_.upper_bound(address);
  if (next == shares_.begin()) return false;
  const lending::Block& block = std::prev(next)->second.block;
  return block.sharing == Sharing::kOnTheHost && bytes <= block.bytes &&
         address - block.address <= block.bytes - bytes;
}

Descriptor export_mapping(std::uint64_t address) {
  CUmemGenericAllocationHandle memory = 0;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes this address as a pointer.
  if (DRIVER(cuMemRetainAllocationHandle)(&memory, reinterpret_cast<void*>(address)) != CUDA_SUCCESS)
    return Descriptor();
  int descriptor = -1;
  DRIVER(cuMemExportToShareableHandle)(&descriptor, memory, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0);
  DRIVER(cuMemRelease)(memory);
  return Descriptor(descriptor);
}

}  // namespace gpudiag::preload
