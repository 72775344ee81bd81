// The value from memory that sent a thread to its faulting address: which, where it stood, and its bound.
#pragma once

#include "diagnose/process/fault_causes.h"

namespace gpudiag {

struct ValueAccount {
  BadValue value;
  std::string note;
  std::optional<Cause> cause;  // Where the value shows better than the address does what went wrong.
};

// How a thread made its address from one element of an array among the arguments.
struct IndexUse {
  LoadedValue loaded;
  const PointerArgument* source = nullptr;  // That array.
  std::uint64_t element = 0;
  std::int64_t lowest = 0;  // An index from this to just below `bound` stays in the block that it leads into.
  std::int64_t bound = 0;
};

// Nothing unless the index alone chooses the element or the row, so that one range holds for every index.
std::optional<IndexUse> index_use(const ThreadAccess& thread, const MemoryInstruction& instruction,
                                  const KnownMemory& memory);

// Where the registers have lost the address, the indices that were read may still name the thread.
std::optional<Guilty> guilty_by_its_index(const Stop& stop, const KnownMemory& memory);

// `cause` is what the address alone suggests.
std::optional<ValueAccount> account_of_loaded_value(const MemoryInstruction& instruction,
                                                    const Guilty& guilty, const KnownMemory& memory,
                                                    const std::optional<Cause>& cause);

}  // namespace gpudiag
