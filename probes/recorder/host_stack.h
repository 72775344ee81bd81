// Return addresses of the calling thread, and the modules that they lie in. Names are looked up only
// afterwards, outside the program.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "recorder/ring.h"

namespace gpudiag::recorder {

struct RawStack {
  std::array<std::uint64_t, 40> frames{};  // The driver and CUPTI take the first dozen or so.
  std::size_t depth = 0;
};

// Needs no lock.
RawStack walk_stack();

class HostModules {
 public:
  explicit HostModules(Ring& ring) : ring_(ring) {}

  // Drops the frames of the recorder, CUPTI and the driver, and records the modules of the others.
  format::Frames program_frames(const RawStack& stack);

 private:
  struct Range {
    std::uint64_t begin;
    std::uint64_t end;
    bool plumbing;
  };

  // Null for code that is in no file, such as a JIT compiler's.
  const Range* find_or_record(std::uint64_t address);

  Ring& ring_;
  std::vector<Range> known_;
};

}  // namespace gpudiag::recorder
