// The driver calls that matter to the recorder, decoded from CUPTI's parameter blocks.
#pragma once

#include <cuda.h>

#include <array>
#include <cstdint>
#include <variant>

#include "recording/format.h"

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
};

struct CopyRequest {
  std::uint64_t destination = 0;
  std::uint64_t source = 0;
  std::uint64_t bytes = 0;
};

struct AllocationRequest {
  format::AllocationKind kind{};
  std::uint64_t address = 0;  // Meaningful once the call has succeeded.
  std::uint64_t bytes = 0;
};

struct FreeRequest {
  std::uint64_t address = 0;
  std::uint64_t bytes = 1;  // Only an unmapping gives a size.
};

struct PrintfLimitRequest {};

using Request = std::variant<std::monostate, LaunchRequest, CopyRequest, AllocationRequest, FreeRequest,
                             PrintfLimitRequest>;

// `callback_id` is of CUPTI's driver API domain. Outputs are read only when the call has `succeeded`.
Request decode_call(std::uint32_t callback_id, const void* parameters, bool succeeded);

}  // namespace gpudiag::recorder
