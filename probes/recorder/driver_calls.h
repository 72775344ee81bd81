// The driver calls that matter to the recorder, decoded from CUPTI's parameter blocks, which both taps use.
#pragma once

#include <cuda.h>

#include <array>
#include <cstdint>
#include <string_view>
#include <variant>

#include "contract/recording_format.h"

namespace gpudiag::recorder {

struct LaunchRequest {
  CUfunction function = nullptr;
  CUstream stream = nullptr;  // Never null: it names the default stream that the caller meant.
  std::array<std::uint32_t, 3> grid{};
  std::array<std::uint32_t, 3> block{};
  std::uint32_t shared_bytes = 0;
  void** arguments = nullptr;
  void** extra = nullptr;
  bool graph = false;
  bool node = false;  // It is added to a graph, and does not run now.
};

struct WaitRequest {
  CUstream stream = nullptr;    // Null for a whole context,
  CUcontext context = nullptr;  // which is the current one unless this says otherwise.
};

struct CopyRequest {
  std::uint64_t destination = 0;
  std::uint64_t source = 0;
  std::uint64_t bytes = 0;
  CUstream waits_for = nullptr;  // Whose work has finished when the copy returns.
};

struct AllocationRequest {
  format::AllocationKind kind = format::AllocationKind::kDevice;
  std::uint64_t address = 0;  // 0 until the call has succeeded, and for memory that is not mapped yet.
  std::uint64_t bytes = 0;    // 0 for another process's block, whose size only the driver knows.
};

struct FreeRequest {
  std::uint64_t address = 0;
  std::uint64_t bytes = 1;  // Only an unmapping gives a size.
};

// The launch calls take a CUkernel for a CUfunction, so these are either.
struct LookupRequest {
  CUfunction function = nullptr;
  const char* name = nullptr;
  CUfunction same_as = nullptr;  // Where it was looked up by another handle, and not by its name.
};

struct PrintfLimitRequest {};

struct CaptureRequest {
  bool begins = false;

  // To the number of graphs that are being captured. A capture that has gone wrong ends too.
  [[nodiscard]] int change(CUresult result) const {
    if (begins) return result == CUDA_SUCCESS ? 1 : 0;
    const bool has_ended = result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
                           result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    return has_ended ? -1 : 0;
  }
};

using Request = std::variant<std::monostate, LaunchRequest, CopyRequest, AllocationRequest, FreeRequest,
                             WaitRequest, LookupRequest, PrintfLimitRequest, CaptureRequest>;

// A per-thread variant (_ptsz, _ptds) has the same parameters as its plain twin.
template <typename Parameters>
const Parameters& as(const void* parameters) {
  return *static_cast<const Parameters*>(parameters);
}

inline CUstream named_stream(CUstream stream, bool per_thread) {
  if (stream != nullptr) return stream;
  return per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

// Any copy or memset, whether or not it is decoded.
constexpr bool moves_memory(std::string_view name) {
  return name.starts_with("cuMemcpy") || name.starts_with("cuMemset");
}

// `callback_id` is of CUPTI's driver API domain. It reads none of the call's outputs.
Request decode_call(std::uint32_t callback_id, const void* parameters);

struct DriverCall {
  std::uint32_t callback_id = 0;
  const void* parameters = nullptr;
  const char* name = nullptr;
  const char* kernel = nullptr;  // Only CUPTI gives it.
  std::uint32_t context = 0;
  bool is_guarded = false;  // It made a guarded block for a framework whose pool is off, and so one array.
  Request request = decode_call(callback_id, parameters);

  [[nodiscard]] const LaunchRequest* launch() const { return std::get_if<LaunchRequest>(&request); }

  // Of a call that has succeeded.
  [[nodiscard]] Request request_with_outputs() const;
};

}  // namespace gpudiag::recorder
