// Where a launch came from, in its author's terms: the whole Python stack, the forward operation, the test or
// the cell, and which time it is.
#pragma once

#include <string>

#include "recorder/autograd.h"
#include "recorder/python_stack.h"

namespace gpudiag::recorder {

class LaunchOrigins {
 public:
  LaunchOrigins(Ring& ring, const PythonStack& python) : ring_(ring), python_(python), autograd_(ring) {}

  // For a launch that has its frames and its kernel, just after the walk of its stack.
  void describe(format::Event& launch);

  // Once that launch is published: records its test and its cell, unless the ring has them.
  void record_settings(std::uint64_t launch);

 private:
  struct Site {
    format::TextRef stack = 0;
    std::uint64_t launches = 0;
  };

  struct Setting {
    std::string source;  // What `text` was made from.
    std::string text;
    std::uint64_t recorded_at = 0;  // The count of events then. 0 for a new text.
  };

  [[gnu::cold, gnu::noinline]] format::TextRef intern_stack();
  [[nodiscard]] bool has_settings() const { return !test_.source.empty() || !cell_.source.empty(); }
  [[gnu::noinline]] void follow_settings();
  [[gnu::noinline]] void record(Setting& setting, format::EventKind kind, std::uint64_t launch);

  Ring& ring_;
  const PythonStack& python_;
  Autograd autograd_;
  NumberMap<Site> sites_;  // By a hash of the stack and the kernel.
  Setting test_;
  Setting cell_;
};

}  // namespace gpudiag::recorder
