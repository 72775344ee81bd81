// The live blocks of PyTorch's pool, and the last few thousand that were freed. Its memory is fixed.
#pragma once

#include <vector>

#include "recorder/ring.h"

namespace gpudiag::recorder {

class TensorTable {
 public:
  explicit TensorTable(Ring& ring) : ring_(ring) {}

  // A place `may_begin_a_step` if it is no layer of a model, which comes round many times within one step.
  void add(format::Tensor entry, bool may_begin_a_step);
  void free(std::uint64_t address);

  [[nodiscard]] std::uint16_t step() const { return static_cast<std::uint16_t>(step_); }

 private:
  void count_step(std::uint32_t site);
  format::Tensor& slot(std::uint32_t number);

  Ring& ring_;
  NumberMap<std::uint32_t> live_;  // Slots by address. They count from 1.
  // These two get their size with the first tensor.
  std::vector<std::uint32_t> freed_;  // A queue of slots.
  std::vector<std::uint64_t> step_of_site_;
  std::uint64_t ever_freed_ = 0;
  std::uint64_t ever_reused_ = 0;
  std::uint64_t step_ = 1;
};

}  // namespace gpudiag::recorder
