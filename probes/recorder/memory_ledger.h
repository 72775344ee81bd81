// Who holds the GPU's memory: now and then as the program runs, and when a request is refused. It has to be
// worked out at that moment, since a program frees everything on its way out.
#pragma once

#include <vector>

#include "recorder/ring.h"

namespace gpudiag::recorder {

class MemoryLedger {
 public:
  explicit MemoryLedger(Ring& ring) : ring_(ring) {}

  // After each allocation, the pool's and the driver's.
  void allocated(const format::Frames& site);

  // Which memory a shortage is about.
  struct Scope {
    std::uint32_t context = 0;
    int device = -1;         // -1 takes every GPU's tensors.
    std::uint16_t step = 0;  // The tensor table's.
  };
  // It adds the holders, and what the process has from the driver.
  void refused(format::Shortage shortage, const Scope& scope);
  void add_sequel(format::ShortageSequel sequel);

 private:
  [[gnu::cold, gnu::noinline]] void take_sample();
  // The largest first. Context 0 stands for all.
  std::vector<format::Holder> holders(const Scope& scope);

  Ring& ring_;
  std::uint64_t allocations_ = 0;
  std::uint64_t between_samples_ = 1;
};

}  // namespace gpudiag::recorder
