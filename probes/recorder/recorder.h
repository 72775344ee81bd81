// Turns the driver calls that a tap shows it into a recording. Thread-safe.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "recorder/allocation_table.h"
#include "recorder/breadcrumbs.h"
#include "recorder/collectives.h"
#include "recorder/driver.h"
#include "recorder/driver_calls.h"
#include "recorder/host_stack.h"
#include "recorder/kernel_catalog.h"
#include "recorder/launch_origins.h"
#include "recorder/memory_ledger.h"
#include "recorder/python_stack.h"
#include "recorder/refusals.h"
#include "recorder/ring.h"
#include "recorder/tensor_table.h"

namespace gpudiag::recorder {

class Recorder final : public Listener {
 public:
  // Without breadcrumbs, only the program's own waits show which launches have finished.
  Recorder(std::unique_ptr<Ring> ring, const Driver& driver, bool breadcrumbs);

  // Each call is shown twice on its own thread. The recorder's own driver calls must not be shown.
  void before(const DriverCall& call);
  void after(const DriverCall& call, CUresult result);

  // Around a launch of the CUDA runtime's. The second records it, unless the driver saw it too.
  static void before_runtime_launch();
  void runtime_refused(const DriverCall& call, const LaunchRequest& request, int error);

  // cuBLAS turns a bad parameter down without a call to the driver.
  void cublas_refused(std::string_view routine, int parameter);

  void module_loaded(std::string_view cubin);
  void module_unloaded();
  void context_destroyed(std::uint32_t context);

  // Ends the recording after an error inside the recorder, and lets go of the calling thread's stream.
  void stop() noexcept;

  std::uint32_t communicator_made(const EventMask& mask) noexcept override;
  void name_communicator(std::uint32_t communicator, const CommunicatorFacts& facts) noexcept override;
  void communicator_gone(std::uint32_t communicator) noexcept override;
  std::uint64_t collective_called(std::uint32_t communicator, const CollectiveCall& call) noexcept override;
  void collective_queued(std::uint64_t ticket, const char* kind, int peer) noexcept override;
  void channel_started(std::uint64_t ticket) noexcept override;
  void channel_ended(std::uint64_t ticket) noexcept override;
  void collective_captured() noexcept override;
  void tensor_made(std::uint64_t address, std::uint64_t bytes, int device) noexcept override;
  void tensor_freed(std::uint64_t address) noexcept override;
  void tensor_refused(std::uint64_t bytes, const PoolTotals& totals) noexcept override;
  void inside_product(const ProductCall* product) noexcept override;
  void product_overran(const ProductCall& product) noexcept override;
  format::Pool pool_of_caller() noexcept override;
  void overlook_this_thread(bool from_now) noexcept override;

 private:
  // Between two launches a framework pushes this code out of the processor's caches, so what a launch costs
  // is mostly the length of its path. The functions on it are `hot`, which puts them side by side, and
  // `flatten`ed into a few. What is marked `noinline`, here and in the parts, stays off that path.

  void locked(const auto& work) noexcept;
  [[gnu::cold, gnu::noinline]] void note_shortage(format::Shortage shortage, std::uint32_t context,
                                                  int device) noexcept;
  static void note_pythons_ending(void* recorder, format::ShortageSequel ending);
  [[gnu::cold, gnu::noinline]] void follow_capture(const CaptureRequest& request, CUresult result);
  void begin_launch(const DriverCall& call, const LaunchRequest& request);
  void end_launch(const DriverCall& call, const LaunchRequest& request, CUresult result);
  [[gnu::cold, gnu::noinline]] void learn_open_kernel(const DriverCall& call, const LaunchRequest& request);
  void record_graph_node(const DriverCall& call, const LaunchRequest& request);
  void record_wait(const DriverCall& call, const WaitRequest& wait);
  [[gnu::noinline]] void record_call(const DriverCall& call, const Request& request, CUresult result);
  void record_other_copy(const DriverCall& call);
  [[gnu::cold, gnu::noinline]] void note_printf_fifo();

  struct Context {
    std::uint32_t id = 0;
    std::uint64_t kernels_launched = 0;
    std::optional<std::uint64_t> legacy_stream;
    bool met = false;
  };

  // The caller of each of these holds the lock. Those that are given it let go of it while they ask the
  // driver.
  format::Event& new_event(format::SectionIndex index, format::EventKind kind, const DriverCall& call,
                           CUfunction kernel = nullptr);
  bool walk_stack(format::Frames& frames, CUfunction kernel = nullptr, bool to_the_end = false);
  // With its `order` locked.
  [[gnu::noinline]] Breadcrumbs::Trail* take_trail(std::uint32_t context, std::uint64_t stream,
                                                   std::unique_lock<std::mutex>& guard);
  const KernelCatalog::Entry* kernel_of(CUfunction function, bool may_ask,
                                        std::unique_lock<std::mutex>& guard);
  std::optional<std::uint64_t> id_of(CUstream stream, std::uint32_t context,
                                     std::unique_lock<std::mutex>& guard);
  [[gnu::noinline]] void record_product(const ProductCall& product);
  void describe_product(const ProductCall& product, format::Event& event);
  [[gnu::cold, gnu::noinline]] void record_failure(format::Event& event, int result);
  [[gnu::cold, gnu::noinline]] void record_allocation(const DriverCall& call, AllocationRequest request,
                                                      std::unique_lock<std::mutex>& guard);
  Context& context_of(std::uint32_t id);
  [[gnu::cold, gnu::noinline]] Context& find_context(std::uint32_t id);  // Most programs have only one.
  void meet_context(std::uint32_t id, std::unique_lock<std::mutex>& guard);
  [[gnu::cold, gnu::noinline]] void record_gpu(std::uint32_t context, std::unique_lock<std::mutex>& guard);

  std::unique_ptr<Ring> ring_;
  Driver driver_;
  bool leaves_breadcrumbs_;
  bool launches_block_;
  std::mutex lock_;
  std::vector<Context> contexts_;
  std::array<std::uint64_t, 3> last_wait_{};
  int open_launches_ = 0;
  bool shortage_was_thrown_ = false;  // In Python's main thread, which it ends unless the program catches it.
  bool has_asked_python_ = false;
  std::atomic<std::uint64_t> settled_ = 0;  // Every launch up to this one has returned.
  // After a fault every call fails alike, and would only push the launches that matter out of the ring.
  std::atomic<bool> frozen_ = false;
  Refusals refusals_{*ring_};
  KernelCatalog kernels_{*ring_, driver_};
  AllocationTable allocations_{*ring_};
  TensorTable tensors_{*ring_};
  MemoryLedger ledger_{*ring_};
  Collectives collectives_{*ring_};
  PythonStack python_stack_{*ring_};
  LaunchOrigins origins_{*ring_, python_stack_};
  HostStack host_stack_{*ring_};
  Breadcrumbs breadcrumbs_{*ring_, driver_};
};

}  // namespace gpudiag::recorder
