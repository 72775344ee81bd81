#include "recorder/recorder.h"

#include <unistd.h>

#include <cstring>
#include <ctime>
#include <utility>

#include "base/launcher.h"

namespace gpudiag::recorder {
namespace {

using Kind = format::EventKind;

// The call that this thread is inside. Plain data, so that it is usable while the thread exits.
struct OpenCall {
  std::uint32_t thread = 0;
  std::uint64_t settled_before = 0;  // Of a wait.

  format::Event* launch = nullptr;
  std::uint64_t sequence = 0;
  std::uint64_t number = 0;
  std::uint64_t previous = 0;
  std::uint32_t callback_id = 0;
  LaunchRequest request;
  bool new_kernel = false;
  Breadcrumbs::Trail* trail = nullptr;  // Its `order` is locked.
};

constinit thread_local OpenCall open_call;

// Answers to questions, which programs ask all the time.
bool is_answer(CUresult result) { return result == CUDA_ERROR_NOT_READY || result == CUDA_ERROR_NOT_FOUND; }

std::uint64_t unix_ns(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<std::uint64_t>(now.tv_sec * 1'000'000'000 + now.tv_nsec);
}

}  // namespace

Recorder::Recorder(std::unique_ptr<Ring> ring, const Driver& driver, bool breadcrumbs)
    : ring_(std::move(ring)),
      driver_(driver),
      leaves_breadcrumbs_(breadcrumbs),
      launches_block_(number_in_environment<int>("CUDA_LAUNCH_BLOCKING") > 0) {
  if (breadcrumbs) ring_->header().state |= format::kLeavesBreadcrumbs;
}

void Recorder::before(const DriverCall& call) {
  if (frozen_ || open_call.launch != nullptr) return;
  open_call.settled_before = settled_;
  const Request request = decode_call(call.callback_id, call.parameters, false);
  if (const auto* launch = std::get_if<LaunchRequest>(&request)) begin_launch(call, *launch);
  if (std::holds_alternative<PrintfLimitRequest>(request)) {
    const std::lock_guard guard(lock_);
    note_printf_fifo();
  }
}

void Recorder::after(const DriverCall& call, CUresult result) {
  if (open_call.launch != nullptr && open_call.callback_id == call.callback_id) {
    end_launch(call, result);
  } else if (frozen_) {
    const std::lock_guard guard(lock_);
    if (format::is_sticky(result)) ++ring_->header().errors_after_fault;
  } else if (!is_answer(result)) {
    record_call(call, decode_call(call.callback_id, call.parameters, result == CUDA_SUCCESS), result);
  }
}

void Recorder::begin_launch(const DriverCall& call, const LaunchRequest& request) {
  // A captured launch does not run now, and a breadcrumb would become a node of the program's graph.
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  if (request.node ||
      (request.stream != CU_STREAM_LEGACY && driver_.is_capturing(request.stream, &capture) == CUDA_SUCCESS &&
       capture != CU_STREAM_CAPTURE_STATUS_NONE)) {
    return;
  }
  unsigned long long stream_id = 0;
  const bool tracked = driver_.stream_id(request.stream, &stream_id) == CUDA_SUCCESS && leaves_breadcrumbs_;

  OpenCall& open = open_call;
  std::unique_lock guard(lock_);
  Breadcrumbs::Trail* trail = tracked ? breadcrumbs_.acquire(call.context, stream_id) : nullptr;
  if (trail != nullptr && !trail->order.try_lock()) {
    guard.unlock();  // The stream's holder may be waiting for room in its queue; other streams need not.
    trail->order.lock();
    guard.lock();
  }
  open.trail = trail;

  format::Event event = new_event(request.graph ? Kind::kGraphLaunch : Kind::kLaunch, call);
  open.new_kernel = !describe_launch(call, request, event, guard);
  event.launch = ++ring_->header().launches;
  event.stream = stream_id;
  event.least_grid_id = launches_in(call.context) + 1;
  if (trail != nullptr) {
    event.previous = std::exchange(trail->stream->submitted, event.launch);
    if (launches_block_) trail->stream->queued = static_cast<std::uint32_t>(event.launch);
  } else {
    event.flags |= format::kUntracked;
    if (tracked) ring_->note(format::kStreamsOverflowed);
  }
  ++open_launches_;
  open.launch = &ring_->push(format::kEvents, event);
  open.sequence = open.launch->sequence;
  open.number = event.launch;
  open.previous = event.previous;
  open.callback_id = call.callback_id;
  open.request = request;
}

// A dump may end the process before the launch returns, so the kernel is learnt now where that is possible.
// False when it must wait.
bool Recorder::describe_launch(const DriverCall& call, const LaunchRequest& request, format::Event& event,
                               std::unique_lock<std::mutex>& guard) {
  event.grid = request.grid;
  event.block = request.block;
  event.shared_bytes = request.shared_bytes;
  if (request.function == nullptr || kernels_.describe(request, event)) return true;
  if (call.kernel != nullptr) {
    event.kernel = ring_->intern(call.kernel);
    return false;
  }
  guard.unlock();
  KernelCatalog::Description description = kernels_.ask_driver(request.function);
  guard.lock();
  kernels_.learn(request.function, std::move(description));
  return kernels_.describe(request, event);
}

void Recorder::end_launch(const DriverCall& call, CUresult result) {
  OpenCall& open = open_call;
  Breadcrumbs::Trail* trail = open.trail;
  const bool queued = result == CUDA_SUCCESS && trail != nullptr &&
                      breadcrumbs_.queue(*trail, open.request.stream, open.number);
  KernelCatalog::Description description;
  if (open.new_kernel) {
    description = kernels_.ask_driver(open.request.function);
    description.name = call.kernel;
  }

  const std::lock_guard guard(lock_);
  if (--open_launches_ == 0) settled_.store(ring_->header().launches, std::memory_order_release);
  if (result == CUDA_SUCCESS && !open.request.graph) ++launches_in(call.context);
  if (format::Event& event = *open.launch; event.sequence == open.sequence) {
    if (open.new_kernel) {
      kernels_.learn(open.request.function, std::move(description));
      kernels_.describe(open.request, event);
    }
    if (queued) event.flags |= format::kBreadcrumbQueued;
    if (kernels_.prints(event.kernel)) {
      event.flags |= format::kPrints;
      if (ring_->header().printf_fifo_bytes == 0) note_printf_fifo();
    }
    if (result == CUDA_SUCCESS) {
      if (launches_block_ && !open.request.graph) event.flags |= format::kBlocked;
      refusals_.succeeded(event.kind, event.kernel, event.frames);
    } else {
      record_failure(event, result);
    }
  }
  if (trail != nullptr) {
    // A sticky error may be this very launch's, under CUDA_LAUNCH_BLOCKING. Any other means it never ran.
    if (result != CUDA_SUCCESS && !format::is_sticky(result)) trail->stream->submitted = open.previous;
    if (queued || launches_block_)
      trail->stream->queued = static_cast<std::uint32_t>(trail->stream->submitted);
    Breadcrumbs::release(*trail);
    trail->order.unlock();
  }
  open.launch = nullptr;
  open.trail = nullptr;
}

void Recorder::record_graph_node(const DriverCall& call, const LaunchRequest& request) {
  DriverCall unnamed = call;
  unnamed.kernel = nullptr;  // The call has returned, so the driver can be asked.
  std::unique_lock guard(lock_);
  format::Event event = new_event(Kind::kLaunch, call);
  describe_launch(unnamed, request, event, guard);
  ring_->push(format::kGraphNodes, event);
}

void Recorder::record_wait(const DriverCall& call, const WaitRequest& wait) {
  const std::uint64_t settled = open_call.settled_before;
  unsigned long long stream = 0;
  unsigned long long context = call.context;
  if (leaves_breadcrumbs_ || settled == 0 ||
      (wait.stream != nullptr && driver_.stream_id(wait.stream, &stream) != CUDA_SUCCESS) ||
      (wait.context != nullptr && driver_.context_id(wait.context, &context) != CUDA_SUCCESS)) {
    return;
  }
  const std::lock_guard guard(lock_);
  // A program that polls would fill the ring with one fact.
  if (const decltype(last_wait_) fact = {context, stream, settled}; std::exchange(last_wait_, fact) == fact)
    return;
  ring_->push(format::kEvents, {.kind = wait.stream != nullptr ? Kind::kStreamWait : Kind::kContextWait,
                                .context = static_cast<std::uint32_t>(context),
                                .stream = stream,
                                .launch = ring_->header().launches,
                                .previous = settled});
}

void Recorder::record_call(const DriverCall& call, const Request& request, CUresult result) {
  const auto* copy = std::get_if<CopyRequest>(&request);
  const auto* allocation = std::get_if<AllocationRequest>(&request);
  if (result == CUDA_SUCCESS) {
    if (const auto* wait = std::get_if<WaitRequest>(&request)) record_wait(call, *wait);
    if (copy != nullptr && copy->waits_for != nullptr) record_wait(call, {copy->waits_for});
    if (const auto* node = std::get_if<LaunchRequest>(&request); node != nullptr && !node->graph)
      record_graph_node(call, *node);
    if (request.index() == 0) return;
  }

  const std::lock_guard guard(lock_);
  if (result != CUDA_SUCCESS || copy != nullptr) {
    format::Event event = new_event(Kind::kCall, call);
    if (copy != nullptr) {
      event.kind = Kind::kCopy;
      event.destination = copy->destination;
      event.source = copy->source;
      event.bytes = copy->bytes;
    } else if (allocation != nullptr) {
      event.kind = Kind::kAllocation;
      event.bytes = allocation->bytes;
    }
    format::Event& slot = ring_->push(format::kEvents, event);
    if (result != CUDA_SUCCESS) record_failure(slot, result);
  } else if (allocation != nullptr) {
    record_allocation(call, *allocation);
  } else if (const auto* freed = std::get_if<FreeRequest>(&request)) {
    allocations_.free(freed->address, freed->bytes, new_event(Kind::kCall, call).frames);
  } else if (std::holds_alternative<PrintfLimitRequest>(request)) {
    note_printf_fifo();  // The driver may have rounded what the program asked for.
  }
}

void Recorder::record_failure(format::Event& event, CUresult result) {
  event.result = result;
  event.time_unix_ns = unix_ns(CLOCK_REALTIME);  // It decides which process failed first.
  if (format::is_sticky(result)) {
    frozen_ = true;
    ring_->header().state |= format::kFaulted;
  } else if (event.kind != Kind::kCopy) {
    refusals_.add(event);
  }
}

void Recorder::record_allocation(const DriverCall& call, const AllocationRequest& request) {
  format::Frames native{};
  const format::Pool pool = host_stack_.walk(native);
  const format::Frames site = new_event(Kind::kAllocation, call).frames;
  refusals_.succeeded(Kind::kAllocation, 0, site);
  if (request.address == 0) return;
  launches_in(call.context);
  allocations_.add({.address = request.address,
                    .bytes = request.bytes,
                    .kind = request.kind,
                    .pool = pool,
                    .context = call.context},
                   site);
}

format::Event Recorder::new_event(Kind kind, const DriverCall& call) {
  std::uint32_t& thread = open_call.thread;
  if (thread == 0) thread = static_cast<std::uint32_t>(gettid());
  // Both taps' names are constants, so the address stands for the text.
  if (call.name != last_call_name_.first)
    last_call_name_ = {call.name, call.name == nullptr ? 0 : ring_->intern(call.name)};
  format::Event event{.time_unix_ns = unix_ns(CLOCK_REALTIME_COARSE),
                      .kind = kind,
                      .thread = thread,
                      .context = call.context,
                      .call = last_call_name_.second,
                      .launch = ring_->header().launches};
  if (!python_stack_.walk(event.frames)) {
    if (python_stack_.is_python()) event.flags |= format::kNoPythonFrame;
    host_stack_.walk(event.frames);
  }
  return event;
}

// At the first sight of a context, which must be the current one, also records its GPU.
std::uint64_t& Recorder::launches_in(std::uint32_t context) {
  const auto [entry, is_new] = kernels_launched_.try_emplace(context, 0);
  CUdevice device = 0;
  CUuuid uuid{};
  if (is_new && driver_.current_device(&device) == CUDA_SUCCESS &&
      driver_.device_uuid(&uuid, device) == CUDA_SUCCESS) {
    format::Context known{.id = context};
    std::memcpy(known.gpu_uuid.data(), uuid.bytes, sizeof uuid.bytes);
    ring_->append(format::kContexts, known);
  }
  return entry->second;
}

void Recorder::note_printf_fifo() {
  std::size_t bytes = 0;
  if (driver_.get_limit(&bytes, CU_LIMIT_PRINTF_FIFO_SIZE) != CUDA_SUCCESS) return;
  format::Header& header = ring_->header();
  if (header.printf_fifo_bytes == 0) header.printf_fifo_default_bytes = bytes;
  header.printf_fifo_bytes = bytes;
}

void Recorder::module_loaded(std::string_view cubin) {
  const std::lock_guard guard(lock_);
  kernels_.module_loaded(cubin);
}

void Recorder::module_unloaded() {
  const std::lock_guard guard(lock_);
  kernels_.module_unloaded();
}

void Recorder::context_destroyed(std::uint32_t context) {
  const std::lock_guard guard(lock_);
  if (frozen_) return;  // What the streams and allocations were at the fault is the evidence.
  kernels_.module_unloaded();
  kernels_launched_.erase(context);
  breadcrumbs_.forget_context(context);
  allocations_.free_context(context);
  if (!leaves_breadcrumbs_) {
    const std::uint64_t launches = ring_->header().launches;
    ring_->push(format::kEvents,
                {.kind = Kind::kContextWait, .context = context, .launch = launches, .previous = launches});
  }
}

void Recorder::stop() noexcept {
  frozen_ = true;
  ring_->note(format::kStopped);
  if (open_call.trail != nullptr) open_call.trail->order.unlock();
  open_call = {};
}

}  // namespace gpudiag::recorder
