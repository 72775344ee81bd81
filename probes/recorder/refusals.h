// Calls that failed without a fault. They are kept apart from the ring, which would soon overwrite them, and
// marked when the program tries again and succeeds.
#pragma once

#include "recorder/ring.h"

namespace gpudiag::recorder {

class Refusals {
 public:
  explicit Refusals(Ring& ring) : ring_(ring) {}

  void add(const format::Event& failed);
  void succeeded(format::EventKind kind, format::TextRef kernel, const format::Frames& site) {
    if (open_) mark_retried(kind, kernel, site);
  }

 private:
  void mark_retried(format::EventKind kind, format::TextRef kernel, const format::Frames& site);
  std::span<format::Event> in_use();

  Ring& ring_;
  bool open_ = false;  // Some have not been retried.
};

}  // namespace gpudiag::recorder
