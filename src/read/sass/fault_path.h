// A warp runs on after the instruction that faults. What can it have done on its way to where it stopped?
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "read/sass/instruction.h"

namespace gpudiag::sass {

// One function's machine code. Positions count instructions.
class Code {
 public:
  Code(std::string_view bytes, int architecture);

  [[nodiscard]] std::size_t size() const { return bytes_.size() / kInstructionBytes; }
  [[nodiscard]] Instruction operator[](std::size_t position) const {
    return {bytes_.substr(position * kInstructionBytes, kInstructionBytes), architecture_};
  }

  // Where the direct branch or call at `position` leads, if that is in this code.
  [[nodiscard]] std::optional<std::size_t> target(std::size_t position) const;

  // The start of the run of instructions that every thread at `position` has just come through.
  [[nodiscard]] std::size_t run_start(std::size_t position) const;

 private:
  std::string_view bytes_;
  int architecture_;
  std::vector<bool> entered_;  // By a branch or a call.
};

struct FaultPath {
  bool possible = false;  // False when no thread that stopped there can have run the faulting instruction.
  bool straight = false;  // Every thread that stopped there has run it.
  bool threads_may_have_left = false;
  bool threads_may_have_joined = false;
  // Where threads joined only by plain reconvergence along a single path: how many times.
  std::optional<int> reconvergences;
  Registers overwritten;
};

// `stalls` says that the warp cannot pass an instruction that needs the faulting one's result. That holds for
// a load from an unmapped page, as far as every dump has shown.
FaultPath trace_path(const Code& code, std::size_t fault, std::size_t stop, bool stalls);

}  // namespace gpudiag::sass
