// Calls that failed without a fault. They are kept apart from the ring, which would soon overwrite them, and
// marked when the program tries again and succeeds.
#pragma once

#include "recorder/ring.h"

namespace gpudiag::recorder {

class Refusals {
 public:
  explicit Refusals(Ring& ring) : ring_(ring) {}

  void add(const format::Event& failed);
  void succeeded(const format::Event& success) {
    if (open_) mark_retried(success);
  }
  void allocated(const format::Frames& site);

 private:
  [[gnu::noinline]] void mark_retried(const format::Event& success);
  std::span<format::Event> in_use();

  Ring& ring_;
  bool open_ = false;  // Some have not been retried.
};

}  // namespace gpudiag::recorder
