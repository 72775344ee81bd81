// One launch, saved by `exec --capture` so that `run` can make it again. docs/reproduce.md lists its files.
#pragma once

#include "gpudiag/evidence.h"
#include "model/log_evidence.h"
#include "model/node_evidence.h"

namespace gpudiag {

struct MemorySpan {
  Address address;
  std::uint64_t bytes = 0;

  [[nodiscard]] std::uint64_t end() const { return address.value + bytes; }
};

// In order, with those that touch or overlap made one. Each is first widened to multiples of `unit`.
std::vector<MemorySpan> joined_spans(std::vector<MemorySpan> spans, std::uint64_t unit = 1);

// The part of a module's variable that was saved.
struct CapturedVariable {
  std::string name;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
};

struct LaunchCapture {
  std::string tool_version;
  std::string time;
  bool is_from_the_fault = false;  // Its memory is. Otherwise that is from just before the launch.
  bool has_failure = false;        // The launch faulted, and its diagnosis was saved with it.

  std::string kernel;  // Mangled.
  Dim3 grid{};
  Dim3 block{};
  std::optional<Dim3> cluster;
  std::uint32_t shared_bytes = 0;
  bool cooperative = false;
  std::optional<std::uint64_t> stack_bytes;  // This and the next where the program had set the limit.
  std::optional<std::uint64_t> heap_bytes;

  // The data file holds these three, in this order.
  std::uint64_t argument_bytes = 0;
  std::vector<CapturedVariable> variables;
  std::vector<MemorySpan> saved;  // The rest of what is `mapped` is 0.

  std::vector<MemorySpan> arrays;  // That the arguments reach.
  std::vector<MemorySpan> mapped;  // The allocations that those lie in.
  std::vector<Gap> left_out;
  std::string code_sha256;
  std::string data_sha256;
  std::string report_sha256;
};

// One process that launched a capture.
struct Relaunch {
  int gpu = 0;  // CUDA's index.
  ProcessEvidence process;
  std::optional<LogEvidence> sanitizer;
};

struct RelaunchEvidence {
  std::string name;
  std::string time;
  LaunchCapture capture;
  std::optional<Finding> recorded;
  NodeSurvey survey;
  std::string sanitizer;  // Its tool, where one was asked for.
  bool tries_every_gpu = false;
  bool was_stopped = false;
  std::string obstacle;  // Why nothing was launched.
  std::vector<Gap> gpus_passed_over;
  std::vector<Relaunch> launches;
};

// What the relauncher's last line on standard error begins with, and how it exits.
namespace relaunch {
inline constexpr std::string_view kRefused = "refused: ";
inline constexpr std::string_view kResults = "results: ";  // A digest of the arrays after the launch.
enum Status { kRan = 0, kFaulted = 1, kCannotLaunch = 3, kAddressesTaken = 4 };
}  // namespace relaunch

}  // namespace gpudiag
