#include "recorder/recorder.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <ctime>
#include <utility>

#include "contract/launcher.h"

namespace gpudiag::recorder {
namespace {

using Kind = format::EventKind;

// The call that this thread is inside. Plain data, so that it is usable while the thread exits.
struct OpenCall {
  std::uint32_t thread = 0;
  std::uint64_t settled_before = 0;  // Of a wait.
  bool reached_driver = false;       // Of a launch of the runtime's.
  int overlooked = 0;                // Calls that gpudiag itself has opened.
  const ProductCall* product = nullptr;

  format::Event* launch = nullptr;
  std::uint64_t sequence = 0;
  std::uint64_t number = 0;
  std::uint64_t previous = 0;
  std::uint32_t callback_id = 0;
  bool new_kernel = false;
  Breadcrumbs::Trail* trail = nullptr;  // Its `order` is locked.
};

constinit thread_local OpenCall open_call;

// Answers to questions, which programs ask all the time.
bool is_answer(CUresult result) { return result == CUDA_ERROR_NOT_READY || result == CUDA_ERROR_NOT_FOUND; }

void describe(const LaunchRequest& request, const KernelCatalog::Entry* kernel, format::Event& event) {
  event.grid = request.grid;
  event.block = request.block;
  event.shared_bytes = request.shared_bytes;
  if (kernel != nullptr) kernel->describe(request, event);
}

}  // namespace

Recorder::Recorder(std::unique_ptr<Ring> ring, const Driver& driver, bool breadcrumbs)
    : ring_(std::move(ring)),
      driver_(driver),
      leaves_breadcrumbs_(breadcrumbs),
      launches_block_(number_in_environment<int>("CUDA_LAUNCH_BLOCKING") > 0) {
  if (breadcrumbs) ring_->header().state |= format::kLeavesBreadcrumbs;
  if (driver.lacks_parameter_layouts) ring_->note(format::kNoParameterLayouts);
}

[[gnu::hot, gnu::flatten]] void Recorder::before(const DriverCall& call) {
  if (frozen_ || open_call.launch != nullptr || open_call.overlooked != 0) return;
  open_call.settled_before = settled_;
  if (const LaunchRequest* launch = call.launch()) begin_launch(call, *launch);
  if (std::holds_alternative<PrintfLimitRequest>(call.request)) note_printf_fifo();
}

[[gnu::hot, gnu::flatten]] void Recorder::after(const DriverCall& call, CUresult result) {
  if (open_call.overlooked != 0) return;
  const LaunchRequest* launch = call.launch();
  if (launch != nullptr && open_call.launch != nullptr && open_call.callback_id == call.callback_id) {
    end_launch(call, *launch, result);
  } else if (frozen_) {
    const std::scoped_lock guard(lock_);
    if (format::is_sticky(result)) ++ring_->header().errors_after_fault;
  } else if (!is_answer(result)) {
    record_call(call, result == CUDA_SUCCESS ? call.request_with_outputs() : call.request, result);
  }
}

void Recorder::before_runtime_launch() { open_call.reached_driver = false; }

void Recorder::runtime_refused(const DriverCall& call, const LaunchRequest& request, int error) {
  if (frozen_ || open_call.reached_driver) return;
  const std::scoped_lock guard(lock_);
  format::Event& event = new_event(format::kEvents, Kind::kLaunch, call);
  describe(request, nullptr, event);
  if (call.kernel != nullptr) event.kernel = ring_->intern(call.kernel);
  event.launch = ++ring_->header().launches;
  record_failure(event, error);
  ring_->publish(format::kEvents, event);
}

void Recorder::cublas_refused(std::string_view routine, int parameter) {
  if (frozen_) return;
  const std::scoped_lock guard(lock_);
  format::Event& event = new_event(format::kEvents, Kind::kCall, {});
  event.call = ring_->intern(routine);
  event.flags |= format::kOfCublas;
  event.bytes = static_cast<std::uint64_t>(parameter);
  event.result = CUDA_ERROR_INVALID_VALUE;
  refusals_.add(event);
}

void Recorder::overlook_this_thread(bool from_now) noexcept { open_call.overlooked += from_now ? 1 : -1; }

void Recorder::inside_product(const ProductCall* product) noexcept { open_call.product = product; }

void Recorder::begin_launch(const DriverCall& call, const LaunchRequest& request) {
  open_call.reached_driver = true;
  // A captured launch does not run now, and a breadcrumb would become a node of the program's graph.
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  if (request.node ||
      (request.stream != CU_STREAM_LEGACY && driver_.is_capturing(request.stream, &capture) == CUDA_SUCCESS &&
       capture != CU_STREAM_CAPTURE_STATUS_NONE)) {
    return;
  }
  OpenCall& open = open_call;
  std::unique_lock guard(lock_);
  meet_context(call.context, guard);
  const std::optional<std::uint64_t> stream = id_of(request.stream, call.context, guard);
  const bool tracked = stream && leaves_breadcrumbs_;
  Breadcrumbs::Trail* trail = tracked ? take_trail(call.context, *stream, guard) : nullptr;
  open.trail = trail;

  // A dump may end the process before the launch returns, so the kernel is learnt now unless CUPTI has named
  // it.
  const KernelCatalog::Entry* kernel = kernel_of(request.function, call.kernel == nullptr, guard);
  format::Event& event =
      new_event(format::kEvents, request.graph ? Kind::kGraphLaunch : Kind::kLaunch, call, request.function);
  describe(request, kernel, event);
  open.new_kernel = kernel == nullptr && request.function != nullptr && call.kernel != nullptr;
  if (open.new_kernel) event.kernel = ring_->intern(call.kernel);
  origins_.describe(event);
  event.launch = ++ring_->header().launches;
  event.stream = stream.value_or(0);
  event.least_grid_id = context_of(call.context).kernels_launched + 1;
  if (trail != nullptr) {
    event.previous = std::exchange(trail->stream->submitted, event.launch);
    if (launches_block_) trail->stream->queued = static_cast<std::uint32_t>(event.launch);
  } else {
    event.flags |= format::kUntracked;
    if (tracked) ring_->note(format::kStreamsOverflowed);
  }
  ++open_launches_;
  ring_->publish(format::kEvents, event);
  if (open.product != nullptr) record_product(*open.product);
  origins_.record_settings(event.launch);
  open.launch = &event;
  open.sequence = event.sequence;
  open.number = event.launch;
  open.previous = event.previous;
  open.callback_id = call.callback_id;
}

Breadcrumbs::Trail* Recorder::take_trail(std::uint32_t context, std::uint64_t stream,
                                         std::unique_lock<std::mutex>& guard) {
  breadcrumbs_.prepare(context, guard);
  Breadcrumbs::Trail* trail = breadcrumbs_.acquire(context, stream);
  if (trail != nullptr && !trail->order.try_lock()) {
    guard.unlock();  // The stream's holder may be waiting for room in its queue; other streams need not.
    trail->order.lock();
    guard.lock();
  }
  return trail;
}

const KernelCatalog::Entry* Recorder::kernel_of(CUfunction function, bool may_ask,
                                                std::unique_lock<std::mutex>& guard) {
  const KernelCatalog::Entry* known = kernels_.find(function);
  if (known != nullptr || function == nullptr || !may_ask) return known;
  guard.unlock();
  KernelDescription description = kernels_.ask_driver(function);
  guard.lock();
  return &kernels_.learn(function, std::move(description));
}

std::optional<std::uint64_t> Recorder::id_of(CUstream stream, std::uint32_t context,
                                             std::unique_lock<std::mutex>& guard) {
  if (stream == CU_STREAM_LEGACY && context_of(context).legacy_stream)
    return context_of(context).legacy_stream;
  unsigned long long id = 0;
  guard.unlock();
  const CUresult result = driver_.stream_id(stream, &id);
  guard.lock();
  if (result != CUDA_SUCCESS) return std::nullopt;
  if (stream == CU_STREAM_LEGACY) context_of(context).legacy_stream = id;
  return id;
}

void Recorder::end_launch(const DriverCall& call, const LaunchRequest& request, CUresult result) {
  OpenCall& open = open_call;
  Breadcrumbs::Trail* trail = open.trail;
  const bool queued =
      result == CUDA_SUCCESS && trail != nullptr && breadcrumbs_.queue(*trail, request.stream, open.number);
  if (open.new_kernel) learn_open_kernel(call, request);

  std::unique_lock guard(lock_);
  if (--open_launches_ == 0) settled_.store(ring_->header().launches, std::memory_order_release);
  if (result == CUDA_SUCCESS && !request.graph) ++context_of(call.context).kernels_launched;
  bool first_to_print = false;
  if (format::Event& event = *open.launch; event.sequence == open.sequence) [[likely]] {
    if (queued) event.flags |= format::kBreadcrumbQueued;
    if (kernels_.prints(event.kernel)) [[unlikely]] {
      event.flags |= format::kPrints;
      first_to_print = ring_->header().printf_fifo_bytes == 0;
    }
    if (result == CUDA_SUCCESS) {
      if (launches_block_ && !request.graph) event.flags |= format::kBlocked;
      refusals_.succeeded(event);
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
  guard.unlock();
  if (first_to_print) note_printf_fifo();
}

void Recorder::learn_open_kernel(const DriverCall& call, const LaunchRequest& request) {
  KernelDescription description = kernels_.ask_driver(request.function);
  description.name = call.kernel;
  const std::scoped_lock guard(lock_);
  if (format::Event& event = *open_call.launch; event.sequence == open_call.sequence)
    kernels_.learn(request.function, std::move(description)).describe(request, event);
}

void Recorder::record_graph_node(const DriverCall& call, const LaunchRequest& request) {
  std::unique_lock guard(lock_);
  const KernelCatalog::Entry* kernel = kernel_of(request.function, true, guard);
  format::Event& event = new_event(format::kGraphNodes, Kind::kLaunch, call, request.function);
  describe(request, kernel, event);
  origins_.describe(event);
  ring_->publish(format::kGraphNodes, event);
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
  const std::scoped_lock guard(lock_);
  // A program that polls would fill the ring with one fact.
  if (const decltype(last_wait_) fact = {context, stream, settled}; std::exchange(last_wait_, fact) == fact)
    return;
  ring_->push(format::kEvents, {.kind = wait.stream != nullptr ? Kind::kStreamWait : Kind::kContextWait,
                                .context = static_cast<std::uint32_t>(context),
                                .stream = stream,
                                .launch = ring_->header().launches,
                                .previous = settled});
}

[[gnu::hot]] void Recorder::record_call(const DriverCall& call, const Request& request, CUresult result) {
  const auto* copy = std::get_if<CopyRequest>(&request);
  const auto* allocation = std::get_if<AllocationRequest>(&request);
  if (const auto* capture = std::get_if<CaptureRequest>(&request)) follow_capture(*capture, result);
  // A pool that is refused gives its spare memory back and tries again, and then tells of its own refusal.
  if (result == CUDA_ERROR_OUT_OF_MEMORY && allocation != nullptr &&
      allocation->kind != format::AllocationKind::kPinnedHost)
    note_shortage({.asked_bytes = allocation->bytes}, call.context, -1);
  if (result == CUDA_SUCCESS) {
    if (const auto* wait = std::get_if<WaitRequest>(&request)) record_wait(call, *wait);
    if (copy != nullptr && copy->waits_for != nullptr) record_wait(call, {copy->waits_for});
    if (const auto* node = std::get_if<LaunchRequest>(&request); node != nullptr && !node->graph)
      record_graph_node(call, *node);
    if (request.index() == 0 && call.name != nullptr && moves_memory(call.name)) record_other_copy(call);
    // The driver may have rounded what the program asked for.
    if (std::holds_alternative<PrintfLimitRequest>(request)) note_printf_fifo();
    if (request.index() == 0) return;
  }

  std::unique_lock guard(lock_);
  if (result != CUDA_SUCCESS || copy != nullptr) {
    format::Event& event = new_event(format::kEvents, Kind::kCall, call);
    if (copy != nullptr) {
      event.kind = Kind::kCopy;
      event.destination = copy->destination;
      event.source = copy->source;
      event.bytes = copy->bytes;
    } else if (allocation != nullptr) {
      event.kind = Kind::kAllocation;
      event.bytes = allocation->bytes;
    }
    ring_->publish(format::kEvents, event);
    result != CUDA_SUCCESS ? record_failure(event, result) : refusals_.succeeded(event);
  } else if (allocation != nullptr) {
    record_allocation(call, *allocation, guard);
  } else if (const auto* freed = std::get_if<FreeRequest>(&request)) {
    format::Frames site{};
    walk_stack(site);
    allocations_.free(freed->address, freed->bytes, site);
  } else if (const auto* lookup = std::get_if<LookupRequest>(&request)) {
    kernels_.looked_up(*lookup);
  }
}

void Recorder::follow_capture(const CaptureRequest& request, CUresult result) {
  const std::scoped_lock guard(lock_);
  if (request.change(result) > 0) collectives_.capture_began();
  if (request.change(result) < 0) collectives_.capture_ended();
}

// Enough to know that the GPU had other work than launches.
void Recorder::record_other_copy(const DriverCall& call) {
  const std::scoped_lock guard(lock_);
  format::Event& event = ring_->claim(format::kEvents);
  event.kind = Kind::kCall;
  event.context = call.context;
  event.call = ring_->intern_constant(call.name);
  event.launch = ring_->header().launches;
  ring_->publish(format::kEvents, event);
}

void Recorder::record_failure(format::Event& event, int result) {
  event.result = result;
  event.time_unix_ns = unix_ns(CLOCK_REALTIME);  // It decides which process failed first.
  if (format::is_sticky(result)) {
    frozen_ = true;
    ring_->header().state |= format::kFaulted;
  } else {
    // MPI asks after every buffer's pointer, and is told that an ordinary one is invalid.
    const bool is_frequent = event.kind == Kind::kCall && result == CUDA_ERROR_INVALID_VALUE;
    if (!is_frequent && host_stack_.is_inside_a_library()) event.flags |= format::kInLibrary;
    refusals_.add(event);
  }
}

void Recorder::record_allocation(const DriverCall& call, AllocationRequest request,
                                 std::unique_lock<std::mutex>& guard) {
  if (request.address != 0 && request.bytes == 0) {
    guard.unlock();
    driver_.address_range(nullptr, &request.bytes, request.address);
    guard.lock();
  }
  format::Frames site{};
  const format::Pool pool = call.is_guarded ? format::Pool::kNone : host_stack_.walk(site);
  if (python_stack_.is_python() || call.is_guarded) walk_stack(site = {});
  refusals_.allocated(site);
  if (request.address == 0) return;
  meet_context(call.context, guard);
  allocations_.add({.address = request.address,
                    .bytes = request.bytes,
                    .kind = request.kind,
                    .pool = pool,
                    .context = call.context},
                   site);
  if (pool != format::Pool::kPyTorch || ring_->section(format::kTensors).count == 0) ledger_.allocated(site);
}

format::Event& Recorder::new_event(format::SectionIndex index, Kind kind, const DriverCall& call,
                                   CUfunction kernel) {
  std::uint32_t& thread = open_call.thread;
  if (thread == 0) thread = static_cast<std::uint32_t>(syscall(SYS_gettid));  // glibc has `gettid` from 2.30.
  format::Event& event = ring_->claim(index);
  event.time_unix_ns = unix_ns();
  event.kind = kind;
  event.thread = thread;
  event.context = call.context;
  event.call = ring_->intern_constant(call.name);
  event.launch = ring_->header().launches;
  const bool is_launch = kind == Kind::kLaunch || kind == Kind::kGraphLaunch;
  if (!walk_stack(event.frames, kernel, is_launch)) event.flags |= format::kNoPythonFrame;
  return event;
}

// False for a thread of a Python program that has no Python frame.
bool Recorder::walk_stack(format::Frames& frames, CUfunction kernel, bool to_the_end) {
  // Enough for the line in an extension. A framework's own frames have no lines, and cost a cache miss each.
  constexpr std::size_t kFramesUnderPython = 4;
  const bool python = python_stack_.is_python();
  if (python && python_stack_.walk(frames, to_the_end)) return true;
  host_stack_.walk(std::span(frames).first(python ? kFramesUnderPython : frames.size()),
                   reinterpret_cast<std::uintptr_t>(kernel));
  return !python;
}

Recorder::Context& Recorder::context_of(std::uint32_t id) {
  return !contexts_.empty() && contexts_.front().id == id ? contexts_.front() : find_context(id);
}

Recorder::Context& Recorder::find_context(std::uint32_t id) {
  const auto known = std::ranges::find(contexts_, id, &Context::id);
  return known != contexts_.end() ? *known : contexts_.emplace_back(Context{id});
}

void Recorder::meet_context(std::uint32_t id, std::unique_lock<std::mutex>& guard) {
  if (!std::exchange(context_of(id).met, true)) record_gpu(id, guard);
}

// The context must be the current one.
void Recorder::record_gpu(std::uint32_t context, std::unique_lock<std::mutex>& guard) {
  CUdevice device = 0;
  CUuuid uuid{};
  guard.unlock();
  const bool known =
      driver_.current_device(&device) == CUDA_SUCCESS && driver_.device_uuid(&uuid, device) == CUDA_SUCCESS;
  guard.lock();
  if (known)
    ring_->append(format::kContexts,
                  format::Context{context, std::bit_cast<std::array<std::uint8_t, 16>>(uuid)});
}

void Recorder::note_printf_fifo() {
  std::size_t bytes = 0;
  if (driver_.get_limit(&bytes, CU_LIMIT_PRINTF_FIFO_SIZE) != CUDA_SUCCESS) return;
  const std::scoped_lock guard(lock_);
  format::Header& header = ring_->header();
  if (header.printf_fifo_bytes == 0) header.printf_fifo_default_bytes = bytes;
  header.printf_fifo_bytes = bytes;
}

void Recorder::module_loaded(std::string_view cubin) {
  const std::scoped_lock guard(lock_);
  kernels_.module_loaded(cubin);
}

void Recorder::module_unloaded() {
  const std::scoped_lock guard(lock_);
  kernels_.module_unloaded();
}

void Recorder::context_destroyed(std::uint32_t context) {
  const std::scoped_lock guard(lock_);
  if (frozen_) return;  // What the streams and allocations were at the fault is the evidence.
  kernels_.module_unloaded();
  std::erase_if(contexts_, [&](const Context& known) { return known.id == context; });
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
