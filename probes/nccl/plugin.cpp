// NCCL's profiler plugin. It passes communicators and calls on to the recorder, and never gives NCCL an
// error.
#include <array>
#include <atomic>
#include <new>
#include <string_view>

#include "nccl/interface.h"
#include "recorder/listener.h"

namespace gpudiag::nccl {
namespace {

using recorder::Listener;

constinit std::atomic<recorder::GetListener> get_listener = nullptr;

Listener* listener() {
  const recorder::GetListener get = get_listener.load(std::memory_order_relaxed);
  return get != nullptr ? get() : nullptr;
}

// In the order of NCCL's own numbers.
constexpr std::array kKinds = {"Broadcast", "Reduce",   "AllGather", "ReduceScatter",
                               "AllReduce", "SendRecv", "Send",      "Recv"};
constexpr std::array kTypes = {"ncclInt8",   "ncclUint8",   "ncclInt32",   "ncclUint32",  "ncclInt64",
                               "ncclUint64", "ncclFloat16", "ncclFloat32", "ncclFloat64", "ncclBfloat16"};

const char* text_of(const char* name, const auto& /*names*/) { return name; }
const char* text_of(std::uint8_t number, const auto& names) {
  return number < names.size() ? names[number] : nullptr;
}

// What NCCL keeps for us with each communicator.
struct Context {
  std::uint32_t communicator = 0;
  bool is_named = false;
  std::array<std::uint64_t, kKinds.size() + 1> calls_of_kind{};

  // Going by NCCL's own counts makes up for a call that we were not told of, while a graph was being
  // captured.
  std::uint64_t number_across_kinds(const char* kind, std::uint64_t number) {
    std::size_t index = 0;
    while (index < kKinds.size() && (kind == nullptr || std::string_view(kind) != kKinds[index])) ++index;
    calls_of_kind[index] = number + 1;
    std::uint64_t all = 0;
    for (const std::uint64_t calls : calls_of_kind) all += calls;
    return all;
  }
};

// A handle is a ticket, and a bit for whether it is a channel's. So nothing has to be freed.
constexpr std::uint64_t kNoCallsTicket = std::uint64_t{1} << 62U;

void* handle_of(std::uint64_t ticket, bool is_a_channel = false) {
  return reinterpret_cast<void*>(ticket * 2 + (is_a_channel ? 1 : 0));  // NOLINT(performance-no-int-to-ptr)
}

std::uint64_t ticket_of(const void* handle) { return reinterpret_cast<std::uintptr_t>(handle) / 2; }

Context* begin(void** context, const recorder::EventMask& mask) {
  if (get_listener == nullptr) get_listener = recorder::find_listener();
  Listener* to = listener();
  const std::uint32_t communicator = to != nullptr ? to->communicator_made(mask) : 0;
  auto* made = communicator != 0 ? new (std::nothrow) Context{communicator} : nullptr;
  *context = made;
  return made;
}

void name(Context* context, const recorder::CommunicatorFacts& facts) {
  Listener* to = listener();
  if (context == nullptr || context->is_named || to == nullptr) return;
  context->is_named = true;
  to->name_communicator(context->communicator, facts);
}

constexpr int kQueuedEvents = kCollective | kTransfer;
constexpr int kCallEvents = kCollectiveCall | kTransferCall;

int begin_before_3(void** context, int* mask) {
  begin(context, {.word = mask, .usual = kQueuedEvents, .counts_replays = true});
  return 0;
}

int begin_3(void** context, int* mask) {
  begin(context, {.word = mask, .usual = kQueuedEvents | kChannel, .of_kernels = kChannel});
  return 0;
}

int begin_4(void** context, int* mask, const char* title, std::uint64_t hash, int /*nodes*/, int ranks,
            int rank, void* /*logger*/) {
  name(begin(context, {.word = mask, .usual = kQueuedEvents | kChannel, .of_kernels = kChannel}),
       {hash, title, rank, ranks});
  return 0;
}

int begin_5(void** context, std::uint64_t hash, int* mask, const char* title, int /*nodes*/, int ranks,
            int rank, void* /*logger*/) {
  name(begin(context, {.word = mask,
                       .usual = kCallEvents | kQueuedEvents | kChannel,
                       .in_a_capture = kCallEvents,
                       .of_kernels = kChannel}),
       {hash, title, rank, ranks});
  return 0;
}

void* start_channel(Listener& to, const void* call) {
  to.channel_started(ticket_of(call));
  return handle_of(ticket_of(call), true);
}

// Before version 5, a call is first told of as it is queued.
void* start_queued(Listener& to, Context& context, const auto& event) {
  if constexpr (requires { event.hash; }) {
    if (event.type == kCollective || event.type == kTransfer)
      name(&context, {event.hash, event.communicator, event.rank});
  }
  recorder::CollectiveCall call;
  if (event.type == kChannel) return start_channel(to, event.parent);
  if (event.type == kCollective) {
    const auto& told = event.collective;
    call = {text_of(told.kind, kKinds), text_of(told.type, kTypes), told.count, told.root};
    call.number = context.number_across_kinds(call.kind, told.number);
  } else if (event.type == kTransfer) {
    const auto& told = event.transfer;
    call = {text_of(told.kind, kKinds), text_of(told.type, kTypes), told.count, told.peer, true};
  } else {
    return handle_of(kNoCallsTicket);  // A group that has no handle gets no events for its calls.
  }
  const std::uint64_t ticket = to.collective_called(context.communicator, call);
  to.collective_queued(ticket, call.kind, call.root);
  return handle_of(ticket);
}

// A call that is captured into a graph does not run now.
void* start_called(Listener& to, Context& context, const Event<std::uint64_t>& event) {
  if (event.type == kChannel) return start_channel(to, event.parent);
  if ((event.type == kCollectiveCall && event.collective_call.captured) ||
      (event.type == kTransferCall && event.transfer_call.captured)) {
    to.collective_captured();
    return nullptr;
  }
  if (const CollectiveCall& told = event.collective_call; event.type == kCollectiveCall)
    return handle_of(
        to.collective_called(context.communicator, {told.kind, told.type, told.count, told.root}));
  if (const TransferCall& told = event.transfer_call; event.type == kTransferCall)
    return handle_of(
        to.collective_called(context.communicator, {told.kind, told.type, told.count, -1, true}));
  if (event.type == kCollective) {
    to.collective_queued(ticket_of(event.parent), event.collective.kind, -1);
  } else if (event.type == kTransfer) {
    to.collective_queued(ticket_of(event.parent), event.transfer.kind, event.transfer.peer);
  } else {
    return nullptr;
  }
  return event.parent;
}

template <typename EventOfVersion>
int start_event(void* context, void** handle, EventOfVersion* event) {
  *handle = nullptr;
  Listener* to = listener();
  if (to == nullptr || context == nullptr) return 0;
  if constexpr (std::is_same_v<EventOfVersion, Event<std::uint64_t>>) {
    *handle = start_called(*to, *static_cast<Context*>(context), *event);
  } else {
    *handle = start_queued(*to, *static_cast<Context*>(context), *event);
  }
  return 0;
}

int stop_event(void* handle) {
  if (reinterpret_cast<std::uintptr_t>(handle) % 2 == 0) return 0;
  if (Listener* to = listener()) to->channel_ended(ticket_of(handle));
  return 0;
}

int note_state(void* /*handle*/, int /*state*/, void* /*details*/) { return 0; }

int end(void* data) {
  const auto* context = static_cast<Context*>(data);
  if (Listener* to = listener(); to != nullptr && context != nullptr)
    to->communicator_gone(context->communicator);
  delete context;
  return 0;
}

template <typename EventOfVersion, typename Begin>
constexpr Plugin<Begin, EventOfVersion> plugin(Begin* begin_of_version) noexcept {
  return {"gpudiag", begin_of_version, start_event<EventOfVersion>, stop_event, note_state, end};
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): NCCL looks for these names.
extern "C" {
#pragma GCC visibility push(default)
constinit Plugin<BeginBefore4, NamingEvent<std::uint8_t>> ncclProfiler_v1 =
    plugin<NamingEvent<std::uint8_t>>(begin_before_3);
constinit Plugin<BeginBefore4, NamingEvent<const char*>> ncclProfiler_v2 =
    plugin<NamingEvent<const char*>>(begin_before_3);
constinit Plugin<BeginBefore4, NamingEvent<const char*>> ncclProfiler_v3 =
    plugin<NamingEvent<const char*>>(begin_3);
constinit Plugin<Begin4, Event<std::uint8_t>> ncclProfiler_v4 = plugin<Event<std::uint8_t>>(begin_4);
constinit Plugin<Begin5, Event<std::uint64_t>> ncclProfiler_v5 = plugin<Event<std::uint64_t>>(begin_5);
#pragma GCC visibility pop
}
// NOLINTEND(readability-identifier-naming)

}  // namespace gpudiag::nccl
