// The likely cause of a memory fault, from its address and the kernel's arguments.
#pragma once

#include <optional>
#include <string>

#include "diagnose/process/guilty_thread.h"

namespace gpudiag {

struct Cause {
  std::string name;  // Stable, like a code.
  std::string deed;  // Follows the verb: "through a null pointer". A guess is worded as one.
  std::string note;
  std::string help;
  std::optional<KnownAllocation> block;  // The allocation that the cause is about.
};

std::optional<Cause> likely_cause(const MemoryInstruction& instruction, FaultKind kind, const Guilty& guilty,
                                  const KnownMemory& memory);

// Where the address is lost. Blocks mostly share out a count among the arguments in order, so the first of
// them to fault may be just the one that comes to the end of an array.
std::optional<Cause> overrun_by_shape(const Stop& stop, const Guilty& guilty, const KnownMemory& memory);

}  // namespace gpudiag
