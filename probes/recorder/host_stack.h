// Return addresses of the calling thread, and the modules that they lie in. Names are looked up only
// afterwards, outside the program.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "recorder/ring.h"

namespace gpudiag::recorder {

class HostStack {
 public:
  explicit HostStack(Ring& ring) : ring_(ring) {}

  // Fills `frames`, which must be zero, with the program's frames: not those of the recorder, the driver or
  // NVIDIA's libraries. Returns the pool of the innermost library on the stack that keeps one.
  format::Pool walk(format::Frames& frames);

 private:
  struct Module {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    bool plumbing = false;
    format::Pool pool = format::Pool::kNone;
  };

  // A real unwinding takes microseconds. But where a return address stands in the same place on the stack
  // as before, its frame has the same size, so the next one stands where it did then.
  struct Step {
    const std::uint64_t* place = nullptr;
    std::uint64_t address = 0;
    std::uint32_t words_to_next = 0;  // 0 at the end of the stack.
    bool plumbing = false;
    format::Pool pool = format::Pool::kNone;
  };

  Step& step_at(const std::uint64_t* place, std::uint64_t address);
  format::Pool unwind(format::Frames& frames);
  Module module_at(std::uint64_t address);

  Ring& ring_;
  std::vector<Module> modules_;
  std::array<Step, 16384> steps_;
};

}  // namespace gpudiag::recorder
