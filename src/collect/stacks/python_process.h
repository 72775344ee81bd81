// The Python frames of another process's main thread. They are only read: the process is not stopped, gets no
// signal, and notices nothing.
#pragma once

#include <optional>

#include "contract/python_layout.h"
#include "gpudiag/ranks.h"

namespace gpudiag {

class PythonProcess {
 public:
  // Nothing for a process that is no Python of a known version, or that gpudiag may not read.
  static std::optional<PythonProcess> find(int pid);

  // It has the frames and the call. They are empty where the thread changed them while they were read.
  [[nodiscard]] Whereabouts look() const;

 private:
  PythonProcess(int pid, const python::Layout& layout, std::uint64_t runtime)
      : pid_(pid), layout_(&layout), runtime_(runtime) {}

  [[nodiscard]] std::uint64_t innermost_frame() const;
  [[nodiscard]] std::string text_at(std::uint64_t object) const;
  [[nodiscard]] std::uint64_t word_at(std::uint64_t address) const;

  int pid_;
  const python::Layout* layout_;
  std::uint64_t runtime_;
};

}  // namespace gpudiag
