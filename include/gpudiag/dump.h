// What a GPU core dump shows, as plain values.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gpudiag/basics.h"
#include "gpudiag/node.h"

namespace gpudiag {

enum class AccessKind { read, write, atomic };
enum class MemorySpace {
  global,
  generic,
  shared,
  local
};  // A generic address may lead to any of the others.

// Both ends are included.
struct AddressRange {
  std::uint64_t first = 0;
  std::uint64_t last = 0;

  [[nodiscard]] bool exact() const { return first == last; }
  [[nodiscard]] bool holds(std::uint64_t address) const { return first <= address && address <= last; }
};

// A value that a thread read from memory, and from which it then made the faulting address.
struct LoadedValue {
  std::uint32_t size = 0;
  std::optional<std::int64_t> value;
  std::optional<std::uint64_t> address;  // Where it was read, if that was in global memory,
  std::optional<std::uint64_t> array;    // and the pointer among the arguments that led there.
  std::uint64_t origin = 0;              // What the faulting address would have been for a value of 0,
  std::int64_t scale = 0;                // and how much further on for each 1 more.
};

// One thread's part in a faulting memory instruction.
struct ThreadAccess {
  enum class Ran { yes, no, maybe };

  Dim3 thread{};
  Ran ran = Ran::maybe;
  std::optional<AddressRange> range;  // 4 GiB wide when only the upper half of the address is known.
  std::optional<std::uint32_t> low_half;
  std::vector<LoadedValue> loaded;
};

struct Warp {
  Dim3 block{};
  // The GPU marks only the first warp to fault on each SM. An unmarked one has run the same instruction.
  bool marked = true;
  bool threads_complete = true;  // No thread that ran the instruction can be missing.
  std::optional<std::uint32_t> shared_bytes;
  std::vector<ThreadAccess> threads;  // The lowest first.
};

struct MemoryInstruction {
  AccessKind kind = AccessKind::read;
  MemorySpace space = MemorySpace::global;
  std::optional<std::uint32_t> size;
  bool from_stack_pointer = false;
  std::vector<std::size_t> from_arguments;  // The arguments that the address is known to be made from.
  // The same for each 8 bytes of an argument, which may be a struct: the argument, and the offset in it.
  std::vector<std::pair<std::size_t, std::size_t>> from_words;
};

struct Grid {
  std::string kernel;  // Mangled.
  std::optional<std::uint64_t> id;
  std::optional<Dim3> grid;
  std::optional<Dim3> block;
  std::vector<Bytes> arguments;
};

// The warps that stopped at one place for one reason.
struct Stop {
  enum class Reason { exception, trap, running };

  Reason reason = Reason::running;
  std::uint32_t exception = 0;  // A CUDBGException_t.
  Grid grid;                    // Only the kernel, at most, when the warp had exited.
  std::string function;
  std::optional<std::uint64_t> offset;
  bool recursive = false;  // The function calls itself.
  Stack source;
  bool callers_known = true;  // False when the function was called, and the dump does not show from where.
  std::optional<MemoryInstruction> instruction;
  std::uint64_t warp_count = 0;  // 0 when only an SM remembers the fault.
  std::vector<Warp> warps;       // The lowest few.
  bool at_barrier = false;       // Running warps wait there for the rest of their block.
};

struct Dump {
  std::optional<Gpu> gpu;
  std::optional<Driver> driver;
  std::optional<std::uint64_t> time_unix;
  std::vector<Grid> grids;  // Those that were on the GPU.
  std::vector<Stop> stops;  // The faults, most warps first; if there is none, where warps were running.
  std::vector<AddressRange> mapped;   // Device memory, if the dump includes it.
  bool whole = true;                  // When false, finding no fault means nothing.
  std::vector<std::string> problems;  // What could not be read, and why.
};

}  // namespace gpudiag
