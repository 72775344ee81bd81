#include "preload/guard.h"

#include <cupti.h>

#include <algorithm>

#include "contract/live_folder.h"
#include "preload/own_calls.h"
#include "preload/pool_states.h"

namespace gpudiag::preload {
namespace {

using recorder::as;
using recorder::named_stream;

constexpr std::size_t kMostFreed = 256;
constexpr std::size_t kMostBytes = std::size_t{1} << 48U;
constexpr std::size_t kPitchAlignment = 512;
constexpr std::size_t kWastedShare = 4;  // Rounding up to pages may take a quarter of a GPU's memory.

// Every floating-point type reads it as NaN, and every signed integer as -1. Fresh memory would be 0, and
// hide a read of what nothing has set.
constexpr unsigned char kUnsetByte = 0xff;

std::size_t rounded_up(std::size_t bytes, std::size_t unit) { return (bytes + unit - 1) / unit * unit; }

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): `member` is a name.
#define FUNCTION(member, function) decltype(&(function)) member = DRIVER(function)

// NOLINTEND(bugprone-macro-parentheses)

struct Guard::Functions {
  FUNCTION(current_device, cuCtxGetDevice);
  FUNCTION(device_count, cuDeviceGetCount);
  FUNCTION(can_access_peer, cuDeviceCanAccessPeer);
  FUNCTION(attribute, cuDeviceGetAttribute);
  FUNCTION(total_memory, cuDeviceTotalMem);
  FUNCTION(granularity, cuMemGetAllocationGranularity);
  FUNCTION(reserve, cuMemAddressReserve);
  FUNCTION(unreserve, cuMemAddressFree);
  FUNCTION(create, cuMemCreate);
  FUNCTION(release, cuMemRelease);
  FUNCTION(map, cuMemMap);
  FUNCTION(unmap, cuMemUnmap);
  FUNCTION(set_access, cuMemSetAccess);
  FUNCTION(create_stream, cuStreamCreate);
  FUNCTION(set_bytes, cuMemsetD8Async);
  FUNCTION(is_capturing, cuStreamIsCapturing);
  FUNCTION(wait_for_stream, cuStreamSynchronize);
  FUNCTION(wait_for_context, cuCtxSynchronize);
  FUNCTION(current_context, cuCtxGetCurrent);
  FUNCTION(push_context, cuCtxPushCurrent);
  FUNCTION(pop_context, cuCtxPopCurrent);
};

Guard::Guard(std::size_t alignment, Mark mark, BlockShares* shares)
    : alignment_(alignment),
      mark_(std::move(mark)),
      driver_(std::make_unique<Functions>()),
      shares_(shares) {}

Guard::~Guard() = default;

std::optional<CUresult> Guard::serve(recorder::DriverCall& call) {
  if (order_.must_wait_before(call)) wait_for_all();
  const std::uint32_t id = call.callback_id;
  switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2: {
      const auto& p = as<cuMemAlloc_v2_params>(call.parameters);
      return allocate(p.dptr, p.bytesize, alignment_, call);
    }
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocPitch_v2: {
      const auto& p = as<cuMemAllocPitch_v2_params>(call.parameters);
      const std::size_t pitch = rounded_up(p.WidthInBytes, kPitchAlignment);
      std::size_t bytes = 0;
      if (p.pPitch == nullptr || __builtin_mul_overflow(pitch, p.Height, &bytes)) return std::nullopt;
      *p.pPitch = pitch;
      return allocate(p.dptr, bytes, kPitchAlignment, call);
    }
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync:
    case CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync_ptsz: {
      const auto& p = as<cuMemAllocAsync_params>(call.parameters);
      // In a capture, the memory belongs to the graph.
      if (is_capturing(named_stream(p.hStream, id == CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync_ptsz)))
        return std::nullopt;
      return allocate(p.dptr, p.bytesize, alignment_, call);
    }
    case CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2:
      return free(as<cuMemFree_v2_params>(call.parameters).dptr, nullptr);
    case CUPTI_DRIVER_TRACE_CBID_cuMemFreeAsync:
    case CUPTI_DRIVER_TRACE_CBID_cuMemFreeAsync_ptsz: {
      const auto& p = as<cuMemFreeAsync_params>(call.parameters);
      return free(p.dptr, named_stream(p.hStream, id == CUPTI_DRIVER_TRACE_CBID_cuMemFreeAsync_ptsz));
    }
    case CUPTI_DRIVER_TRACE_CBID_cuMemGetAddressRange_v2: {
      const auto& p = as<cuMemGetAddressRange_v2_params>(call.parameters);
      return range_of(p.dptr, p.pbase, p.psize);
    }
    default:
      return std::nullopt;
  }
}

std::optional<CUresult> Guard::allocate(CUdeviceptr* address, std::size_t bytes, std::size_t alignment,
                                        recorder::DriverCall& call) {
  if (address == nullptr || bytes == 0 || bytes > kMostBytes)
    return std::nullopt;  // The driver has its answers.
  recorder::Listener* listener = recording_listener();
  const format::Pool pool = listener != nullptr ? listener->pool_of_caller() : format::Pool::kNone;
  if (state_of(pool) == PoolState::kOnForAWhile) return std::nullopt;
  GuardedAllocation block{
      .bytes = bytes, .context = call.context, .is_a_frameworks = state_of(pool) == PoolState::kOff};
  const std::size_t usable = rounded_up(bytes, alignment);
  const std::scoped_lock guard(lock_);
  if (block.is_a_frameworks && unpooled_.insert(pool).second) mark_(static_cast<int>(pool), live::kUnpooled);
  if (!(block.is_a_frameworks && take_spare(block, usable)) && make(block, usable) != CUDA_SUCCESS)
    return std::nullopt;
  *address = block.start() + block.mapped_bytes - usable;
  blocks_[*address] = block;
  wasted_bytes_ += block.mapped_bytes - bytes;
  call.is_guarded = block.is_a_frameworks;
  return CUDA_SUCCESS;
}

bool Guard::take_spare(GuardedAllocation& block, std::size_t usable_bytes) {
  const auto spare = spares_.lower_bound({block.context, usable_bytes});
  if (spare == spares_.end() || spare->second.context != block.context ||
      spare->second.mapped_bytes > rounded_up(usable_bytes + usable_bytes / 4, spare->second.page_bytes))
    return false;
  const std::size_t bytes = block.bytes;
  block = spare->second;
  block.bytes = bytes;
  spares_.erase(spare);
  return true;
}

CUresult Guard::make(GuardedAllocation& block, std::size_t usable_bytes) {
  CUdevice device = 0;
  std::size_t total = 0;
  // The driver has its own answer for each of these.
  if (driver_->current_device(&device) != CUDA_SUCCESS ||
      driver_->total_memory(&total, device) != CUDA_SUCCESS || block.bytes > total) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  driver_->current_context(&block.owner);
  CUresult result =
      wasted_bytes_ > total / kWastedShare ? CUDA_ERROR_OUT_OF_MEMORY : map(block, device, usable_bytes);
  if (result == CUDA_ERROR_OUT_OF_MEMORY && !spares_.empty() && !order_.is_capturing()) {
    for (const auto& [id, context] : contexts_) wait_for(context.first);
    for (const auto& [key, spare] : std::exchange(spares_, {})) release(spare);
    return make(block, usable_bytes);
  }
  if (result != CUDA_SUCCESS) {
    mark_(result, live::kUnguarded);
    return result;
  }
  fill(block);
  if (shares_ != nullptr)
    shares_->add(block.start(), block.mapped_bytes, lending::Sharing::kByDescriptor, block.context);
  return CUDA_SUCCESS;
}

// On a stream of its own, so that it waits for none of the program's work.
void Guard::fill(const GuardedAllocation& block) {
  const OwnCalls own;
  auto& [context, stream] = contexts_[block.context];
  context = block.owner;
  if (stream == nullptr && driver_->create_stream(&stream, CU_STREAM_NON_BLOCKING) != CUDA_SUCCESS) return;
  if (driver_->set_bytes(block.start(), kUnsetByte, block.mapped_bytes, stream) == CUDA_SUCCESS)
    driver_->wait_for_stream(stream);
}

CUresult Guard::map(GuardedAllocation& block, CUdevice device, std::size_t usable_bytes) {
  int can_be_shared = 0;  // For reading it after a fault.
  driver_->attribute(&can_be_shared, CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED, device);
  const CUmemAllocationProp properties{.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                       .requestedHandleTypes = can_be_shared != 0
                                                                   ? CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR
                                                                   : CU_MEM_HANDLE_TYPE_NONE,
                                       .location = {CU_MEM_LOCATION_TYPE_DEVICE, device}};
  CUresult result = driver_->granularity(&block.page_bytes, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
  if (result != CUDA_SUCCESS) return result;
  block.mapped_bytes = rounded_up(usable_bytes, block.page_bytes);
  const std::size_t reserved_bytes = block.mapped_bytes + 2 * block.page_bytes;
  result = driver_->reserve(&block.reserved, reserved_bytes, 0, 0, 0);
  if (result != CUDA_SUCCESS) return result;

  const CUdeviceptr start = block.start();
  CUmemGenericAllocationHandle memory = 0;
  result = driver_->create(&memory, block.mapped_bytes, &properties, 0);
  if (result == CUDA_SUCCESS) {
    result = driver_->map(start, block.mapped_bytes, 0, memory, 0);
    driver_->release(memory);  // It lives until it is unmapped.
  }
  const auto open_to = [&](CUdevice other) {
    const CUmemAccessDesc access{{CU_MEM_LOCATION_TYPE_DEVICE, other}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    return driver_->set_access(start, block.mapped_bytes, &access, 1);
  };
  if (result == CUDA_SUCCESS) {
    result = open_to(device);
    if (result != CUDA_SUCCESS) driver_->unmap(start, block.mapped_bytes);
  }
  if (result != CUDA_SUCCESS) {
    driver_->unreserve(block.reserved, reserved_bytes);
    return result;
  }
  // cuCtxEnablePeerAccess does not reach mapped memory, so every peer is let in now.
  int devices = 0;
  driver_->device_count(&devices);
  for (CUdevice peer = 0; peer < devices; ++peer) {
    int possible = 0;
    if (peer != device && driver_->can_access_peer(&possible, peer, device) == CUDA_SUCCESS && possible != 0)
      open_to(peer);
  }
  return CUDA_SUCCESS;
}

// Unlike freeing, unmapping does not wait for the work that still uses the memory.
std::optional<CUresult> Guard::free(CUdeviceptr address, CUstream stream) {
  std::unique_lock guard(lock_);
  const auto known = blocks_.find(address);
  if (known == blocks_.end()) return std::nullopt;
  const GuardedAllocation block = forget(known);
  guard.unlock();
  const bool is_kept = block.is_a_frameworks && stream == nullptr;
  CUresult waited = CUDA_SUCCESS;
  if (!is_kept) {
    waited = stream != nullptr ? driver_->wait_for_stream(stream) : wait_for(block.owner);
  } else if (order_.must_wait_to_reuse()) {
    waited = wait_for_all();
  }
  guard.lock();
  if (format::is_sticky(waited)) {
    blocks_[address] = block;
    wasted_bytes_ += block.mapped_bytes - block.bytes;
    return waited;
  }
  if (is_kept) {
    spares_.emplace(std::pair(block.context, block.mapped_bytes), block);
  } else {
    release(block);
  }
  return CUDA_SUCCESS;
}

CUresult Guard::wait_for_all() {
  std::unique_lock guard(lock_);
  const auto contexts = contexts_;
  guard.unlock();
  for (const auto& [id, context] : contexts) {
    if (const CUresult result = wait_for(context.first); format::is_sticky(result)) return result;
  }
  return CUDA_SUCCESS;
}

// A program may free a block while another GPU is current, and that one may be using the block as a peer.
CUresult Guard::wait_for(CUcontext owner) const {
  const CUresult result = driver_->wait_for_context();
  CUcontext current = nullptr;
  driver_->current_context(&current);
  if (format::is_sticky(result) || current == owner || driver_->push_context(owner) != CUDA_SUCCESS)
    return result;
  const CUresult of_owner = driver_->wait_for_context();
  driver_->pop_context(&owner);
  return of_owner;
}

std::optional<CUresult> Guard::range_of(CUdeviceptr address, CUdeviceptr* base, std::size_t* bytes) {
  const std::scoped_lock guard(lock_);
  auto block = blocks_.upper_bound(address);
  if (block == blocks_.begin()) return std::nullopt;
  --block;
  if (address - block->first >= block->second.bytes) return std::nullopt;
  if (base != nullptr) *base = block->first;
  if (bytes != nullptr) *bytes = block->second.bytes;
  return CUDA_SUCCESS;
}

void Guard::context_destroyed(std::uint32_t context) {
  const std::scoped_lock guard(lock_);
  for (auto block = blocks_.begin(); block != blocks_.end();) {
    if (const auto each = block++; each->second.context == context) release(forget(each));
  }
  const auto first = spares_.lower_bound({context, 0});
  const auto last = spares_.upper_bound({context, SIZE_MAX});
  for (auto spare = first; spare != last; ++spare) release(spare->second);
  spares_.erase(first, last);
  contexts_.erase(context);
}

Guard::GuardedAllocation Guard::forget(Blocks::iterator block) {
  wasted_bytes_ -= block->second.mapped_bytes - block->second.bytes;
  return blocks_.extract(block).mapped();
}

void Guard::release(const GuardedAllocation& block) {
  if (shares_ != nullptr) shares_->remove(block.start(), block.mapped_bytes);
  driver_->unmap(block.start(), block.mapped_bytes);
  freed_.push_back(block);
  if (freed_.size() > kMostFreed) {
    driver_->unreserve(freed_.front().reserved, freed_.front().mapped_bytes + 2 * freed_.front().page_bytes);
    freed_.pop_front();
  }
}

bool Guard::is_capturing(CUstream stream) const {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return driver_->is_capturing(stream, &status) != CUDA_SUCCESS || status != CU_STREAM_CAPTURE_STATUS_NONE;
}

}  // namespace gpudiag::preload
