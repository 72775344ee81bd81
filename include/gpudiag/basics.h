// Small values that evidence and reports share.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gpudiag {

// A host or device address. JSON holds it as a hex string, since many readers lose bits past 2^53.
struct Address {
  std::uint64_t value = 0;
  bool operator==(const Address&) const = default;
};

using Dim3 = std::array<std::uint32_t, 3>;
using Bytes = std::vector<std::uint8_t>;

// One frame of a call stack. Stacks run from the innermost frame outwards, inlined calls included.
// Here as everywhere, an empty string or an empty optional means "unknown".
struct SourceFrame {
  std::string file;
  std::optional<std::uint32_t> line;
  std::string function;
  std::string text;  // The source line itself, where the file was at hand.
  bool operator==(const SourceFrame&) const = default;
};

using Stack = std::vector<SourceFrame>;

// Where source files are now: the first entry whose first path begins a file's path replaces that part.
using SourceMap = std::vector<std::pair<std::string, std::string>>;

enum class Status { pass, warn, fail, unknown, skipped };

// CUPTI and core dumps exclude each other in one process.
// Under `sanitize`, compute-sanitizer watches the program, and nothing is recorded.
enum class Mode { dump, trace, sanitize };

// How a supervised process ended.
struct Outcome {
  enum class Ending { exited, signalled, timed_out, interrupted, not_started };

  Ending ending = Ending::exited;
  std::optional<int> exit_status;
  std::optional<int> signal;         // Known only for gpudiag's own child.
  std::optional<int> abandoned_pid;  // It outlived SIGKILL, so it is stuck in the kernel.
  std::string start_error;
  double seconds = 0;

  [[nodiscard]] bool succeeded() const { return ending == Ending::exited && exit_status == 0; }
};

}  // namespace gpudiag
