#include "recorder/trace_tap.h"

#include <unistd.h>

#include <chrono>
#include <utility>

namespace gpudiag::recorder {
namespace {

// The launch that this thread is inside. Plain data, so that it is usable while the thread exits.
struct OpenLaunch {
  std::uint64_t sequence = 0;  // 0 when there is none.
  std::uint64_t number = 0;
  std::uint64_t previous = 0;
  std::uint32_t callback_id = 0;
  LaunchRequest request;
  bool new_kernel = false;
  Breadcrumbs::Trail* trail = nullptr;  // Its `order` is locked.
};

thread_local OpenLaunch open_launch;

// Answers to questions, which programs ask all the time.
bool is_answer(CUresult result) { return result == CUDA_ERROR_NOT_READY || result == CUDA_ERROR_NOT_FOUND; }

}  // namespace

TraceTap::TraceTap(std::unique_ptr<Ring> ring, const Driver& driver)
    : ring_(std::move(ring)), driver_(driver) {}

void TraceTap::before(const DriverCall& call) {
  if (frozen_ || open_launch.sequence != 0) return;
  const Request request = decode_call(call.callback_id, call.parameters, false);
  if (const auto* launch = std::get_if<LaunchRequest>(&request)) begin_launch(call, *launch);
  if (std::holds_alternative<PrintfLimitRequest>(request)) {
    const std::lock_guard guard(lock_);
    note_printf_fifo();
  }
}

void TraceTap::after(const DriverCall& call, CUresult result) {
  if (open_launch.sequence != 0 && open_launch.callback_id == call.callback_id) {
    end_launch(result);
  } else if (frozen_) {
    const std::lock_guard guard(lock_);
    if (format::is_sticky(result)) ++ring_->header().errors_after_fault;
  } else if (!is_answer(result)) {
    record_call(call, decode_call(call.callback_id, call.parameters, result == CUDA_SUCCESS), result);
  }
}

void TraceTap::begin_launch(const DriverCall& call, const LaunchRequest& request) {
  // A captured launch does not run now, and a breadcrumb would become a node of the program's graph.
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  if (driver_.is_capturing(request.stream, &capture) == CUDA_SUCCESS &&
      capture != CU_STREAM_CAPTURE_STATUS_NONE) {
    return;
  }
  unsigned long long stream_id = 0;
  const bool stream_known = driver_.stream_id(request.stream, &stream_id) == CUDA_SUCCESS;
  const RawStack stack = walk_stack();

  std::unique_lock guard(lock_);
  Breadcrumbs::Trail* trail = stream_known ? breadcrumbs_.acquire(call.context, stream_id) : nullptr;
  if (trail != nullptr) {
    guard.unlock();  // The stream's holder may be waiting for room in its queue; other streams need not.
    trail->order.lock();
    open_launch.trail = trail;
    guard.lock();
  }

  format::Event event =
      new_event(request.graph ? format::EventKind::kGraphLaunch : format::EventKind::kLaunch, call, stack);
  event.launch = ++ring_->header().launches;
  event.stream = stream_id;
  event.grid = request.grid;
  event.block = request.block;
  event.shared_bytes = request.shared_bytes;
  const bool new_kernel = request.function != nullptr && !kernels_.describe(request, event);
  if (new_kernel && call.kernel != nullptr) event.kernel = ring_->intern(call.kernel);
  if (trail != nullptr) {
    event.previous = std::exchange(trail->stream->submitted, event.launch);
  } else {
    event.flags |= format::kUntracked;
    if (stream_known) ring_->note(format::kStreamsOverflowed);
  }
  open_launch = {ring_->push(event), event.launch, event.previous, call.callback_id, request,
                 new_kernel,         trail};
}

void TraceTap::end_launch(CUresult result) {
  const OpenLaunch launch = open_launch;
  const bool queued = result == CUDA_SUCCESS && launch.trail != nullptr &&
                      breadcrumbs_.queue(*launch.trail, launch.request.stream, launch.number);
  KernelCatalog::Parameters parameters;
  if (launch.new_kernel) parameters = kernels_.ask_driver(launch.request.function);

  const std::lock_guard guard(lock_);
  if (format::Event* event = ring_->find(launch.sequence)) {
    if (launch.new_kernel) {
      kernels_.learn(launch.request.function, event->kernel, std::move(parameters));
      kernels_.describe(launch.request, *event);
    }
    event->result = result;
    if (queued) event->flags |= format::kBreadcrumbQueued;
    if (kernels_.prints(event->kernel)) {
      event->flags |= format::kPrints;
      if (ring_->header().printf_fifo_bytes == 0) note_printf_fifo();
    }
  }
  if (format::is_sticky(result)) frozen_ = true;
  if (launch.trail != nullptr) {
    // A sticky error may be this very launch's, under CUDA_LAUNCH_BLOCKING. Any other means it never ran.
    if (result != CUDA_SUCCESS && !format::is_sticky(result))
      launch.trail->stream->submitted = launch.previous;
    Breadcrumbs::release(*launch.trail);
    launch.trail->order.unlock();
  }
  open_launch = {};
}

void TraceTap::record_call(const DriverCall& call, const Request& request, CUresult result) {
  const bool failed = result != CUDA_SUCCESS;
  if (!failed && (request.index() == 0 || std::holds_alternative<LaunchRequest>(request))) return;
  const RawStack stack = walk_stack();

  const std::lock_guard guard(lock_);
  const auto* copy = std::get_if<CopyRequest>(&request);
  if (!failed && copy == nullptr) {
    record_memory(call, request, stack);
    return;
  }
  format::Event event = new_event(format::EventKind::kCall, call, stack);
  event.result = result;
  if (copy != nullptr) {
    event.kind = format::EventKind::kCopy;
    event.destination = copy->destination;
    event.source = copy->source;
    event.bytes = copy->bytes;
  } else if (const auto* allocation = std::get_if<AllocationRequest>(&request)) {
    event.kind = format::EventKind::kAllocation;
    event.bytes = allocation->bytes;
  }
  ring_->push(event);
  if (format::is_sticky(result)) frozen_ = true;
}

void TraceTap::record_memory(const DriverCall& call, const Request& request, const RawStack& stack) {
  if (const auto* made = std::get_if<AllocationRequest>(&request)) {
    allocations_.add(made->kind, made->address, made->bytes, call.context, modules_.program_frames(stack));
  } else if (const auto* freed = std::get_if<FreeRequest>(&request)) {
    allocations_.free(freed->address, freed->bytes, modules_.program_frames(stack));
  } else if (std::holds_alternative<PrintfLimitRequest>(request)) {
    note_printf_fifo();  // The driver may have rounded what the program asked for.
  }
}

format::Event TraceTap::new_event(format::EventKind kind, const DriverCall& call, const RawStack& stack) {
  static thread_local const auto thread = static_cast<std::uint32_t>(gettid());
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return {.time_unix_ns = static_cast<std::uint64_t>(std::chrono::nanoseconds(now).count()),
          .kind = kind,
          .thread = thread,
          .context = call.context,
          .call = call.name == nullptr ? 0 : ring_->intern(call.name),
          .launch = ring_->header().launches,
          .frames = modules_.program_frames(stack)};
}

void TraceTap::note_printf_fifo() {
  std::size_t bytes = 0;
  if (driver_.get_limit(&bytes, CU_LIMIT_PRINTF_FIFO_SIZE) != CUDA_SUCCESS) return;
  format::Header& header = ring_->header();
  if (header.printf_fifo_bytes == 0) header.printf_fifo_default_bytes = bytes;
  header.printf_fifo_bytes = bytes;
}

void TraceTap::module_loaded(std::string_view cubin) {
  const std::lock_guard guard(lock_);
  kernels_.module_loaded(cubin);
}

void TraceTap::module_unloaded() {
  const std::lock_guard guard(lock_);
  kernels_.module_unloaded();
}

void TraceTap::context_destroyed(std::uint32_t context) {
  const std::lock_guard guard(lock_);
  if (frozen_) return;  // What the streams and allocations were at the fault is the evidence.
  breadcrumbs_.forget_context(context);
  allocations_.free_context(context);
}

void TraceTap::stop() noexcept {
  frozen_ = true;
  ring_->note(format::kStopped);
  if (open_launch.trail != nullptr) open_launch.trail->order.unlock();
  open_launch = {};
}

}  // namespace gpudiag::recorder
