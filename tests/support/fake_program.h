// A CUDA program and its driver, played by the test, with the real recorder inside. Nothing runs until the
// test says how far the GPU got.
#pragma once

#include <cupti.h>

#include <memory>

#include "gpudiag/evidence.h"
#include "recorder/recorder.h"
#include "support/command.h"

namespace gpudiag::test {

inline constexpr const char* kScale = "_Z5scalePfi";  // scale(float*, int)

inline constexpr std::uintptr_t kDeadStream =
    999;  // Asking for its id fails, as any call does after a fault.

struct FakeLaunch {
  const char* kernel = kScale;
  std::uint64_t pointer = 0x1000;
  int count = 7;
  std::uintptr_t stream = 0;
  CUresult result = CUDA_SUCCESS;
  CUpti_CallbackId id = CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel;
};

// One at a time, since the driver's functions have nowhere to keep a pointer to it.
class FakeProgram {
 public:
  explicit FakeProgram(bool breadcrumbs = true);

  void launch(const FakeLaunch& launch = {});
  void launches(int count, const FakeLaunch& each = {});
  void launch_graph(std::uintptr_t stream);
  void allocate(std::uint64_t address, std::size_t bytes, CUresult result = CUDA_SUCCESS);
  void free(std::uint64_t address);
  void copy_to_host(std::uint64_t source, std::size_t bytes, CUresult result = CUDA_SUCCESS);
  void fault_surfaces() { copy_to_host(0x1000, 800, CUDA_ERROR_ILLEGAL_ADDRESS); }
  void set_printf_fifo(std::size_t bytes);
  void call(CUpti_CallbackId id, const char* name, const void* parameters, CUresult result,
            const char* kernel = nullptr);

  // Delivers the stream's next `count` breadcrumbs. Stream 0 is the legacy default stream.
  static void finish(std::size_t count, std::uintptr_t stream = 0);
  static std::size_t queued_breadcrumbs();
  static void capture(std::uintptr_t stream);
  static void refuse_to_map_host_memory();
  static constexpr std::size_t kGpuBytes = std::size_t{80} << 30U;
  static void leave_free(std::size_t bytes);

  recorder::Recorder& tap() { return *tap_; }
  void use_context(std::uint32_t context) { context_ = context; }
  [[nodiscard]] std::string ring_bytes() const;
  [[nodiscard]] Recording recording() const;
  [[nodiscard]] ProcessEvidence evidence() const { return {.recording = recording()}; }

 private:
  ScratchFolder folder_ = scratch();
  std::unique_ptr<recorder::Recorder> tap_;
  std::uint32_t context_ = 1;
};

}  // namespace gpudiag::test
