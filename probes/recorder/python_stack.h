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

  // What a frame says of the calls below it.
  enum Trait : std::uint8_t {
    kOfLibrary = 1U << 0U,
    kLasting = 1U << 1U,  // Of an installed file or the script itself, so not compiled again and again.
    kRunsTests = 1U << 2U,
    kRunsCell = 1U << 3U,
    kOfLayer = 1U << 4U,  // A module or an optimizer of PyTorch's.
  };

  // All that the last walk met.
  struct Whole {
    std::size_t depth = 0;
    unsigned traits = 0;                      // Those of all its frames.
    const char* cell = nullptr;               // The str with the text of the cell that IPython is running.
    std::array<std::uint64_t, 256> frames{};  // Each a PythonFrame, the innermost first.

    [[nodiscard]] bool in_test() const { return (traits & kRunsTests) != 0; }
    [[nodiscard]] bool in_a_layer() const { return (traits & kOfLayer) != 0; }
  };

  // Fills `frames` with the innermost few of libraries, then a few of the user's. False if the thread has
  // none.
  [[gnu::noinline]] bool walk(format::Frames& frames, bool to_the_end = false);
  [[nodiscard]] const Whole& whole() const { return whole_; }

  // Of a str: its text, and the bytes that Python holds it in.
  [[nodiscard]] std::string utf8(const char* text) const;
  [[nodiscard]] std::string_view raw_text(const char* text) const;

 private:
  struct alignas(32) CodeLine {
    const char* code = nullptr;
    std::uint64_t fingerprint = 0;  // Tells a code object from a later one at its address.
    std::uint64_t frame = 0;        // A PythonFrame.
    int instruction = 0;
    unsigned traits = 0;
  };

  const CodeLine& place_of(const char* frame);
  [[nodiscard]] std::uint64_t fingerprint_of(const char* code, unsigned traits) const;
  [[nodiscard, gnu::noinline]] std::uint64_t digest_of_texts(const char* code) const;
  [[gnu::cold, gnu::noinline]] CodeLine read_place(const char* frame, const char* code, int instruction);
  [[nodiscard, gnu::cold, gnu::noinline]] const char* second_argument(const char* frame) const;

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
