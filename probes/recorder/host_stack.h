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

  // Whether one of NVIDIA's libraries stands between the program and the driver. It takes microseconds.
  bool is_inside_a_library();

  // How many walks were too new for the cache.
  [[nodiscard]] std::size_t unwindings() const { return unwindings_; }

 private:
  struct Module {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    bool plumbing = false;
    format::Pool pool = format::Pool::kNone;
    bool library = false;  // Plumbing that makes calls of its own, as cuBLAS does.
  };

  // A function that is making a call.
  struct Frame {
    const std::uint64_t* bottom = nullptr;  // Its stack pointer.
    std::uint64_t address = 0;              // Where the call returns to.

    bool operator==(const Frame&) const = default;
  };

  // A real unwinding takes microseconds. But a frame that stands where it stood before, at the same call, has
  // the same size, and keeps its own return address in the same word.
  struct KnownFrame {
    Frame frame;
    std::uint32_t words = 0;                 // 0 at the end of the stack.
    std::uint16_t return_address_depth = 0;  // In words below its top.
    bool plumbing = false;
    format::Pool pool = format::Pool::kNone;
  };

  // A whole walk. Checking one again takes no lookups, and reads few lines of the cache.
  struct Path {
    static constexpr std::size_t kLongest = 32;
    struct PathFrame {
      std::uint64_t address;
      std::uint32_t words_in;  // Where `address` stands, above the start. Unused in the first.
      bool plumbing;
    };

    Frame start;
    std::uint8_t length = 0;
    std::uint8_t room = 0;
    format::Pool pool = format::Pool::kNone;
    std::array<PathFrame, kLongest> stops{};
  };

  // The step, or the free entry that it would take.
  KnownFrame& step_at(const Frame& frame);
  [[gnu::noinline]] format::Pool follow_steps(const Frame& start, std::span<std::uint64_t> frames,
                                              Path& path);
  [[gnu::cold, gnu::noinline]] format::Pool unwind(std::span<std::uint64_t> frames);
  Module module_at(std::uint64_t address);

  Ring& ring_;
  std::vector<Module> modules_;
  std::array<KnownFrame, 16384> steps_;
  std::size_t step_count_ = 0;
  std::size_t unwindings_ = 0;
  std::array<Path, 256> paths_;
};

}  // namespace gpudiag::recorder
