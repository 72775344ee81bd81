#include "relaunch/captured_memory.h"

#include <fmt/format.h>

#include <bit>

#include "base/words.h"
#include "driver_library.h"
#include "knowledge/cuda_errors.h"

namespace gpudiag {
namespace {

constexpr std::uint64_t kPageBytes = std::uint64_t{2} << 20U;
// Driver 580 grants a wanted address only if it is aligned to this.
constexpr std::uint64_t kReservationBytes = std::uint64_t{32} << 20U;
constexpr std::uint64_t kCopyBytes = std::uint64_t{4} << 20U;

Step map_pages(const MemorySpan& span) {
  const CUmemAllocationProp properties{.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                       .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  CUmemGenericAllocationHandle memory = 0;
  CUresult result = CU(cuMemCreate, &memory, span.bytes, &properties, 0U);
  if (result == CUDA_SUCCESS) result = map_memory(span.address.value, span.bytes, memory);
  if (result == CUDA_SUCCESS) result = CU(cuMemsetD8, span.address.value, std::uint8_t{0}, span.bytes);
  return attempt("allocating " + words::size(span.bytes), result);
}

}  // namespace

std::string CapturedData::take(std::size_t bytes) {
  std::string taken;
  taken.reserve(std::min<std::size_t>(bytes, kCopyBytes));
  while (taken.size() < bytes && !stream_.block().empty()) {
    const std::string_view part = stream_.block().substr(used_, bytes - taken.size());
    taken += part;
    used_ += part.size();
    if (used_ < stream_.block().size()) continue;
    stream_.advance();
    used_ = 0;
  }
  return taken;
}

Step attempt(std::string_view what, CUresult result) {
  if (result == CUDA_SUCCESS) return {};
  return Refused{fmt::format("{} failed with {}", what, cuda_error_text(result))};
}

Step reserve_addresses(const LaunchCapture& capture) {
  for (const MemorySpan& span : joined_spans(capture.mapped, kReservationBytes)) {
    CUdeviceptr granted = 0;
    const CUresult result = CU(cuMemAddressReserve, &granted, span.bytes, 0U, span.address.value, 0U);
    if (result == CUDA_SUCCESS && granted == span.address.value) continue;
    return Refused{fmt::format("its memory lay at {}, which a new process could not have",
                               words::hex(span.address.value)),
                   relaunch::kAddressesTaken};
  }
  return {};
}

Step restore_memory(const LaunchCapture& capture, CapturedData& data) {
  for (const MemorySpan& span : joined_spans(capture.mapped, kPageBytes)) {
    if (Step refused = map_pages(span)) return refused;
  }
  for (const MemorySpan& span : capture.saved) {
    for (std::uint64_t address = span.address.value; address < span.end(); address += kCopyBytes) {
      const std::uint64_t count = std::min(kCopyBytes, span.end() - address);
      const std::string bytes = data.take(count);
      if (bytes.size() != count) return Refused{"its data is shorter than it says"};
      if (Step refused = attempt("copying its memory", CU(cuMemcpyHtoD, address, bytes.data(), count)))
        return refused;
    }
  }
  return {};
}

std::optional<std::uint64_t> digest_of_arrays(const LaunchCapture& capture) {
  std::uint64_t digest = 0;
  std::string bytes;
  for (const MemorySpan& span : capture.arrays) {
    for (std::uint64_t address = span.address.value; address < span.end(); address += kCopyBytes) {
      bytes.resize(std::min(kCopyBytes, span.end() - address));
      if (CU(cuMemcpyDtoH, bytes.data(), address, bytes.size()) != CUDA_SUCCESS) return std::nullopt;
      digest = std::rotl(digest, 1) + std::hash<std::string>()(bytes);
    }
  }
  return digest;
}

}  // namespace gpudiag
