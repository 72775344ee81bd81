#include "recorder/collectives.h"

#include <utility>

namespace gpudiag::recorder {

std::uint32_t Collectives::add_communicator(const EventMask& mask) {
  const std::uint32_t number = ring_.append(format::kCommunicators, format::Communicator{});
  if (number == 0) return 0;
  live_[number].mask = mask;
  set_masks();
  return number;
}

void Collectives::name_communicator(std::uint32_t communicator, const CommunicatorFacts& facts) {
  format::Communicator& entry = entry_of(communicator);
  entry.hash = facts.hash;
  entry.name = facts.name != nullptr ? ring_.intern(facts.name) : 0;
  entry.rank = facts.rank;
  entry.ranks = facts.ranks;
  keep_order_of_stores();
  entry.flags |= format::kIsNamed;
}

// Its entry stays, since a watchdog destroys a communicator before it ends the process.
void Collectives::forget_communicator(std::uint32_t communicator) { live_.erase(communicator); }

std::uint64_t Collectives::add_call(std::uint32_t communicator, const CollectiveCall& call,
                                    const format::Frames& site) {
  const auto live = live_.find(communicator);
  if (live == live_.end()) return 0;
  format::Collective entry{.called_unix_ns = unix_ns(),
                           .count = call.count,
                           .kind = ring_.intern_constant(call.kind),
                           .type = ring_.intern_constant(call.type),
                           .root_or_peer = call.root,
                           .communicator = static_cast<std::uint16_t>(communicator),
                           .frames = site};
  if (call.between_two) {
    entry.flags |= format::kBetweenTwo;
  } else {
    std::uint64_t& count = entry_of(communicator).collectives;
    entry.number = count = call.number != 0 ? call.number : count + 1;
  }
  if ((events_wanted(live->second.mask) & live->second.mask.of_kernels) != 0)
    entry.flags |= format::kFollowed;

  const std::scoped_lock guard(calls_lock_);
  format::Section& section = ring_.section(format::kCollectives);
  format::Collective& slot =
      ring_.entries<format::Collective>(format::kCollectives)[section.count % section.capacity];
  slot.sequence = 0;
  keep_order_of_stores();
  slot = entry;
  keep_order_of_stores();
  return slot.sequence = ++section.count;
}

// Only now does NCCL say who the peer is.
void Collectives::mark_queued(std::uint64_t ticket, const char* kind, int peer) {
  const std::scoped_lock guard(calls_lock_);
  format::Collective* call = call_of(ticket);
  if (call == nullptr || (call->flags & format::kQueued) != 0) return;
  if (const auto live = live_.find(call->communicator);
      (call->flags & format::kBetweenTwo) != 0 && live != live_.end()) {
    call->kind = ring_.intern_constant(kind);
    call->root_or_peer = peer;
    call->number = ++live->second.transfers[{call->kind, peer}];
  }
  call->flags |= format::kQueued;
}

void Collectives::channel_started(std::uint64_t ticket) {
  const std::scoped_lock guard(calls_lock_);
  format::Collective* call = call_of(ticket);
  if (call != nullptr && ++call->channels_started == 1) call->started_unix_ns = unix_ns();
}

void Collectives::channel_ended(std::uint64_t ticket) {
  const std::scoped_lock guard(calls_lock_);
  if (format::Collective* call = call_of(ticket)) {
    ++call->channels_ended;
    call->ended_unix_ns = unix_ns();
  }
}

void Collectives::capture_began() {
  ++open_captures_;
  set_masks();
}

void Collectives::capture_ended() {
  if (open_captures_ != 0) --open_captures_;
  set_masks();
}

void Collectives::call_captured() {
  if (!std::exchange(may_be_replayed_, true)) set_masks();
}

int Collectives::events_wanted(const EventMask& mask) const {
  if (open_captures_ != 0) return mask.in_a_capture;
  return may_be_replayed_ ? mask.usual & ~mask.of_kernels : mask.usual;
}

void Collectives::set_masks() {
  for (const auto& [number, live] : live_) {
    if (open_captures_ != 0) {
      if (live.mask.in_a_capture == 0) may_be_replayed_ = true;  // This NCCL will not say.
      if (live.mask.counts_replays) entry_of(number).flags |= format::kMiscounted;
    }
    std::atomic_ref(*live.mask.word).store(events_wanted(live.mask), std::memory_order_relaxed);
  }
}

format::Communicator& Collectives::entry_of(std::uint32_t communicator) {
  return ring_.entries<format::Communicator>(format::kCommunicators)[communicator - 1];
}

format::Collective* Collectives::call_of(std::uint64_t ticket) {
  const auto calls = ring_.entries<format::Collective>(format::kCollectives);
  format::Collective& call = calls[(ticket - 1) % calls.size()];
  return ticket != 0 && call.sequence == ticket ? &call : nullptr;
}

}  // namespace gpudiag::recorder
