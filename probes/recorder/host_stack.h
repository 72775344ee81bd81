// Return addresses of the calling thread, and the modules that they lie in. Names are looked up only
// afterwards, outside the program.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "recorder/ring.h"

namespace gpudiag::recorder {

class HostStack {
 public:
  explicit HostStack(Ring& ring) : ring_(ring) {}

  // Fills `frames`, which must be zero, with the program's frames: not those of the recorder, the driver or
  // NVIDIA's libraries. Returns the pool of the innermost library on the stack that keeps one.
  // `hint` is any number that tends to come with the same stack, such as a kernel's handle.
  format::Pool walk(std::span<std::uint64_t> frames, std::uintptr_t hint = 0);

 private:
  struct Module {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    bool plumbing = false;
    format::Pool pool = format::Pool::kNone;
  };

  // A real unwinding takes microseconds. But where a return address stands in the same place on the stack
  // as before, its frame has the same size, so the next one stands where it did then.
  struct KnownFrame {
    const std::uint64_t* place = nullptr;
    std::uint64_t address = 0;
    std::uint32_t words_to_next = 0;  // 0 at the end of the stack.
    bool plumbing = false;
    format::Pool pool = format::Pool::kNone;
  };

  // A whole walk. Checking one again takes no lookups, and reads few lines of the cache.
  struct Path {
    static constexpr std::size_t kLongest = 32;
    struct PathFrame {
      std::uint64_t address;
      std::uint32_t words_in;
      bool plumbing;
    };

    const std::uint64_t* start = nullptr;
    std::uint8_t length = 0;
    std::uint8_t room = 0;
    format::Pool pool = format::Pool::kNone;
    std::array<PathFrame, kLongest> stops{};
  };

  // The step, or the free entry that it would take.
  KnownFrame& step_at(const std::uint64_t* place, std::uint64_t address);
  format::Pool follow_steps(const std::uint64_t* start, std::span<std::uint64_t> frames, Path& path);
  format::Pool unwind(std::span<std::uint64_t> frames);
  Module module_at(std::uint64_t address);

  Ring& ring_;
  std::vector<Module> modules_;
  std::array<KnownFrame, 16384> steps_;
  std::size_t step_count_ = 0;
  std::array<Path, 256> paths_;
};

}  // namespace gpudiag::recorder
