// Everything that one process left behind. Readers fill it and rules judge it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gpudiag/basics.h"
#include "gpudiag/dump.h"
#include "gpudiag/finding.h"
#include "gpudiag/recording.h"

namespace gpudiag {

struct WrongValue {
  std::uint64_t index = 0;
  std::string expected;  // Text, because JSON has no NaN.
  std::string actual;
};

// actual[i] equals expected[i + elements] for every wrong value that has such a source.
struct Shift {
  std::int64_t elements = 0;
  std::uint64_t explained = 0;      // Wrong values that it accounts for.
  std::uint64_t beyond_buffer = 0;  // Wrong values whose source would lie outside the buffer.
};

// A buffer's values, measured against those that the program expected.
struct ValueCheck {
  std::string name;
  std::optional<Address> address;      // On the device.
  std::vector<std::uint64_t> extents;  // The fastest-varying dimension first.
  std::uint64_t element_bytes = 0;
  std::uint64_t count = 0;
  std::uint64_t wrong = 0;
  std::optional<double> max_error;  // Empty when some difference is not finite.
  std::optional<WrongValue> first_wrong;
  std::optional<Shift> shift;
  std::string constant;  // The one value that every wrong element holds, if there is one.
};

// The program's standard output, measured against the lines that it expected. Order is ignored.
struct LineCheck {
  std::string name;
  std::uint64_t expected = 0;
  std::uint64_t arrived = 0;   // Of the expected lines.
  std::uint64_t repeated = 0;  // Copies beyond those expected.
};

// Evidence that would have helped, and why it is not there.
struct Gap {
  std::string what;
  std::string why;
  bool harmless = false;  // It was skipped because it is plainly no evidence, such as a checkpoint.
};

// An array of indices that a faulted launch was given, set against the range that they must lie in. It is
// read while the process is held, and only one of its values is kept.
struct IndexSurvey {
  // How it is known that they are indices, and for what.
  enum class Basis {
    load,          // The faulting address was made from one of them.
    known_kernel,  // It is one of PyTorch's.
    sizes,         // It is a guess from their type, and from an assert or the arrays beside them.
  };

  Basis basis = Basis::load;
  std::uint64_t argument = 0;  // Counted from 1.
  Address address;
  std::uint32_t element_bytes = 0;
  bool is_unsigned = false;
  std::optional<std::uint64_t> count;   // Without it, only the suspects are read.
  std::vector<std::uint64_t> suspects;  // The elements that the faulting warp had read, in order.
  std::int64_t lowest = 0;
  std::int64_t bound = 0;  // Just above the highest.
  std::optional<std::int64_t> ignored;
  std::string holder;  // Whose bound it is, as "the table",
  std::string unit;    // and what it counts, as "rows".

  std::uint64_t out_of_range = 0;
  std::uint64_t suspects_out_of_range = 0;
  std::optional<std::uint64_t> element;  // The first suspect that is out of range, or else the first of all.
  std::optional<std::int64_t> value;
};

// What gpudiag saw of a process from outside. Times are in seconds since 1970.
struct Witnessed {
  std::string host;
  std::optional<int> pid;
  bool dumps_on = false;
  std::optional<int> start_error;  // What cuInit returned, if it failed.
  std::optional<double> start_error_at;
  std::optional<std::uint64_t> full_flush_lines;  // A flush of device printf was as long as its FIFO.
  std::optional<double> dumped_at;
  std::optional<double> ended_at;
  std::optional<double> stalled_seconds;  // For this long no launch had finished, so it was taken to hang.
  std::vector<AddressRange> host_memory;  // As the dump was written.
  std::optional<int> survived_error;      // It lived through its dump, and was given this error.
  std::string abort_reason;               // Why gpudiag has it aborted at a fault, by a stable name.
  bool profiled = false;
  std::string assert_line;             // As the driver printed it.
  std::vector<std::string> libraries;  // The files of cuDNN and NCCL that it had loaded at its fault.
  std::vector<Whereabouts> stacks;
  bool other_plugin = false;  // NCCL had the site's own profiler plugin, so no collective was recorded.
  bool no_values = false;     // Its user asked that none of its data be quoted.
  std::optional<IndexSurvey> indices;
  std::string unread_because;  // Why its indices could not be read.
};

// What a kernel's source says of it, where that was at hand.
struct KernelSource {
  std::string kernel;  // Mangled.
  std::vector<std::string> names;
  std::vector<std::string> types;         // Only in C++.
  std::vector<std::string> fused;         // The operations that `torch.compile` made it of.
  std::vector<std::string> triton_types;  // Such as "*i64", where `torch.compile` wrote them down.
};

struct ProcessEvidence {
  std::optional<Outcome> outcome;  // Empty while it is running.
  Witnessed witnessed;
  std::optional<Recording> recording;
  CallSites call_sites;
  std::optional<Dump> dump;
  std::vector<ValueCheck> value_checks;
  std::vector<LineCheck> line_checks;
  std::vector<std::string> output;      // Standard output, when it is a few lines at most.
  std::vector<std::string> error_tail;  // The last lines of standard error.
  std::vector<std::string> used;        // The files that all this was read from.
  std::vector<Gap> gaps;
  std::vector<KernelSource> kernel_sources;
  std::vector<Software> software;
};

}  // namespace gpudiag
