// The Python frames of the calling thread. Frameworks launch kernels without the GIL, so this reads CPython's
// structures itself; while a thread is inside a C function, its own frames do not change.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "recorder/ring.h"

namespace gpudiag::recorder {

class PythonStack {
 public:
  explicit PythonStack(Ring& ring);

  // The program is Python, of a version whose frames can be read.
  [[nodiscard]] bool is_python() const { return layout_ != nullptr; }

  // Fills `frames` with the innermost few of libraries, then a few of the user's. False if the thread has
  // none.
  bool walk(format::Frames& frames);

  struct Layout;

 private:
  struct CodeLine {
    const char* code = nullptr;
    int instruction = 0;
    bool library = false;
    bool lasting = false;  // Of an installed file, so not compiled again and again.
    const char* lines = nullptr;
    std::uint64_t fingerprint = 0;  // Tells a code object from a later one at its address.
    std::uint64_t frame = 0;        // A PythonFrame.
  };

  const CodeLine& place_of(const char* code, int instruction);
  [[nodiscard]] std::string utf8(const char* text) const;

  Ring& ring_;
  const Layout* layout_ = nullptr;
  const char* (*thread_state_)() = nullptr;
  int (*line_at_)(const char* code, int instruction) = nullptr;
  int (*is_initialized_)() = nullptr;
  std::array<CodeLine, 4096> places_;
};

}  // namespace gpudiag::recorder
