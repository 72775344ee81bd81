// NCCL's communicators, and the calls that were made on them. The caller holds the recorder's lock, except
// where it says so.
#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "recorder/listener.h"
#include "recorder/ring.h"

namespace gpudiag::recorder {

class Collectives {
 public:
  explicit Collectives(Ring& ring) : ring_(ring) {}

  std::uint32_t add_communicator(const EventMask& mask);
  void name_communicator(std::uint32_t communicator, const CommunicatorFacts& facts);
  void forget_communicator(std::uint32_t communicator);

  std::uint64_t add_call(std::uint32_t communicator, const CollectiveCall& call, const format::Frames& site);
  void mark_queued(std::uint64_t ticket, const char* kind, int peer);

  // These need no lock. NCCL's proxy thread calls them for each of up to 64 channels, and must not hold up
  // launches.
  void channel_started(std::uint64_t ticket);
  void channel_ended(std::uint64_t ticket);

  void capture_began();
  void capture_ended();
  void call_captured();

 private:
  struct Live {
    EventMask mask;
    std::map<std::pair<format::TextRef, int>, std::uint64_t> transfers;  // By kind and peer.
  };

  format::Communicator& entry_of(std::uint32_t communicator);
  // Null once it has been overwritten. The caller holds `calls_lock_`.
  format::Collective* call_of(std::uint64_t ticket);
  [[nodiscard]] int events_wanted(const EventMask& mask) const;
  void set_masks();

  Ring& ring_;
  std::map<std::uint32_t, Live> live_;
  int open_captures_ = 0;
  bool may_be_replayed_ = false;  // A graph may hold a call.
  std::mutex calls_lock_;
};

}  // namespace gpudiag::recorder
