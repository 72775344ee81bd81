// Holds the process, for a bounded time, while gpudiag reads its memory: see contract/lending.h. Thread-safe.
#pragma once

#include <atomic>
#include <chrono>

#include "preload/block_shares.h"
#include "preload/launch_book.h"

namespace gpudiag::preload {

class Lender {
 public:
  // Only for a capture does it keep code and launches.
  Lender(std::string folder, std::chrono::milliseconds longest_hold, bool for_a_capture);

  [[nodiscard]] bool wants_context_of(const recorder::DriverCall& call) const;

  // Holds the process here if this is the launch that `--capture-kernel` has chosen.
  void before(const recorder::DriverCall& call);

  // Of a call that the driver has carried out.
  void after(const recorder::DriverCall& call);

  // Only the first call holds. Any other waits for that one.
  void hold_at_fault();

  BlockShares& shares() { return shares_; }
  [[nodiscard]] std::chrono::milliseconds longest_hold() const { return longest_hold_; }

 private:
  struct Visit;

  void hold(lending::Moment moment);
  bool answer(const Visit& visit, std::string_view question);
  std::string read(const Visit& visit, const lending::Request& request);

  std::string folder_;
  std::chrono::milliseconds longest_hold_;
  BlockShares shares_;
  CodeShelf shelf_;
  std::unique_ptr<LaunchBook> book_;
  std::mutex holding_;
  bool was_held_at_fault_ = false;
};

}  // namespace gpudiag::preload
