// The value from memory that sent a thread to its faulting address: which, where it stood, and its bound.
#pragma once

#include "diagnose/process/fault_causes.h"

namespace gpudiag {

struct ValueAccount {
  BadValue value;
  std::string note;
  std::optional<Cause> cause;  // Where the value shows better than the address does what went wrong.
};

// `cause` is what the address alone suggests.
std::optional<ValueAccount> account_of_loaded_value(const MemoryInstruction& instruction,
                                                    const Guilty& guilty, const KnownMemory& memory,
                                                    const std::optional<Cause>& cause);

}  // namespace gpudiag
