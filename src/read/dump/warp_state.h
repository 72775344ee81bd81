// One warp's rows in the dump, and what they show of its threads.
#pragma once

#include <cudacoredump.h>

#include <optional>
#include <vector>

#include "gpudiag/dump.h"
#include "read/dump/cubin.h"
#include "read/dump/sections.h"
#include "read/sass/thread_replay.h"

namespace gpudiag::dump {

// Views into the dump, which must outlive it.
class WarpState {
 public:
  WarpState(const Sections& sections, const Section& table, std::size_t row);

  CudbgWarpTableEntry warp;
  CudbgCTATableEntry block;
  CudbgThreadTableEntry leader{};  // The lowest active thread.
  std::uint32_t device = 0;

  // The lowest warp of a grid comes first.
  [[nodiscard]] auto rank() const {
    return std::tuple(block.blockIdxZ, block.blockIdxY, block.blockIdxX, leader.threadIdxZ, leader.threadIdxY,
                      leader.threadIdxX);
  }
  [[nodiscard]] bool has_threads() const { return lanes_->rows() != 0; }

  // The active threads, as the ones that asserted or trapped.
  [[nodiscard]] Warp active_threads() const;

  // The frames outside the leader's function. Nothing when they do not add up to a chain of calls from the
  // kernel: without local memory, which a light dump leaves out, the driver writes garbage here.
  [[nodiscard]] std::optional<Stack> callers(const Cubins& cubins, std::uint64_t kernel_entry) const;

  // Each thread with the address at which it stopped.
  [[nodiscard]] std::vector<std::pair<sass::StoppedThread, std::uint64_t>> threads() const;

  // Without its threads.
  [[nodiscard]] Warp summary() const;

 private:
  [[nodiscard]] bool is_active(const CudbgThreadTableEntry& lane) const;

  const Sections* sections_;
  const Section* lanes_;
  std::string_view uniform_registers_;
  std::size_t leader_row_ = 0;
};

}  // namespace gpudiag::dump
