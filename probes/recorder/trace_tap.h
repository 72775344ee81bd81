// Turns the driver calls that CUPTI shows it into a recording with breadcrumbs. Thread-safe.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>

#include "recorder/allocation_table.h"
#include "recorder/breadcrumbs.h"
#include "recorder/driver.h"
#include "recorder/driver_calls.h"
#include "recorder/host_stack.h"
#include "recorder/kernel_catalog.h"
#include "recorder/ring.h"

namespace gpudiag::recorder {

struct DriverCall {
  std::uint32_t callback_id = 0;
  const void* parameters = nullptr;
  const char* name = nullptr;
  const char* kernel = nullptr;
  std::uint32_t context = 0;
};

class TraceTap {
 public:
  TraceTap(std::unique_ptr<Ring> ring, const Driver& driver);

  // Each call is shown twice on its own thread. The tap's own driver calls must not be shown.
  void before(const DriverCall& call);
  void after(const DriverCall& call, CUresult result);

  void module_loaded(std::string_view cubin);
  void module_unloaded();
  void context_destroyed(std::uint32_t context);

  // Ends the recording after an error inside the recorder, and lets go of the calling thread's stream.
  void stop() noexcept;

 private:
  // The caller of each of these three holds the lock.
  format::Event new_event(format::EventKind kind, const DriverCall& call, const RawStack& stack);
  void note_printf_fifo();
  void record_memory(const DriverCall& call, const Request& request, const RawStack& stack);

  void begin_launch(const DriverCall& call, const LaunchRequest& request);
  void end_launch(CUresult result);
  void record_call(const DriverCall& call, const Request& request, CUresult result);

  std::unique_ptr<Ring> ring_;
  Driver driver_;
  std::mutex lock_;
  HostModules modules_{*ring_};
  AllocationTable allocations_{*ring_};
  KernelCatalog kernels_{*ring_, driver_};
  Breadcrumbs breadcrumbs_{*ring_, driver_};
  // After a fault every call fails alike, and would only push the launches that matter out of the ring.
  std::atomic<bool> frozen_ = false;
};

}  // namespace gpudiag::recorder
