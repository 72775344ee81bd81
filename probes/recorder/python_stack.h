// The Python frames of the calling thread. Frameworks launch kernels without the GIL, so this reads CPython's
// structures itself; while a thread is inside a C function, its own frames do not change.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "contract/python_layout.h"
#include "recorder/ring.h"

namespace gpudiag::recorder {

class PythonStack {
 public:
  explicit PythonStack(Ring& ring);

  // The program is Python, of a version whose frames can be read.
  [[nodiscard]] bool is_python() const { return layout_ != nullptr; }

  // All that the last walk met.
  struct Whole {
    std::array<std::uint64_t, 256> frames{};  // Each a PythonFrame, the innermost first.
    std::size_t depth = 0;
    bool in_test = false;        // pytest is among the callers.
    const char* cell = nullptr;  // The str with the text of the cell that IPython is running.
    bool in_a_layer = false;     // A module or an optimizer of PyTorch's is among the callers.
  };

  // Fills `frames` with the innermost few of libraries, then a few of the user's. False if the thread has
  // none.
  bool walk(format::Frames& frames, bool to_the_end = false);
  [[nodiscard]] const Whole& whole() const { return whole_; }

  // Of a str: its text, and the bytes that Python holds it in.
  [[nodiscard]] std::string utf8(const char* text) const;
  [[nodiscard]] std::string_view raw_text(const char* text) const;

 private:
  struct CodeLine {
    const char* code = nullptr;
    int instruction = 0;
    bool library = false;
    bool lasting = false;  // Of an installed file, so not compiled again and again.
    bool runs_tests = false;
    bool runs_a_cell = false;
    bool in_a_layer = false;
    const char* lines = nullptr;
    std::uint64_t fingerprint = 0;  // Tells a code object from a later one at its address.
    std::uint64_t frame = 0;        // A PythonFrame.
  };

  const CodeLine& place_of(const char* code, int instruction);
  [[nodiscard]] std::uint64_t fingerprint_of(const char* code) const;
  [[gnu::cold]] CodeLine read_place(const char* code, int instruction);
  [[nodiscard]] const char* second_argument(const char* frame) const;

  Ring& ring_;
  const python::Layout* layout_ = nullptr;
  const char* (*thread_state_)() = nullptr;
  int (*line_at_)(const char* code, int instruction) = nullptr;
  int (*is_initialized_)() = nullptr;
  const char* text_type_ = nullptr;
  const char* cell_type_ = nullptr;
  Whole whole_;
  std::array<CodeLine, 4096> places_;
};

}  // namespace gpudiag::recorder
