// The lines of a log that report no error, but say how its story went: what began, went on or ended.
#pragma once

#include <span>
#include <string_view>

#include "base/pattern.h"

namespace gpudiag {

enum class MarkKind {
  // Of the node.
  boot,            // Or the driver was loaded, and the value is its version.
  gpu_present,     // The value is its address.
  gpu_answers,     // To nvidia-smi. Likewise.
  driver_answers,  // To nvidia-smi.
  gpu_recovered,   // The driver no longer asks for a reset of it. The value is its address.
  bug_report,      // The log is one, so its nvidia-smi is later than all else in it.
  // Of the job.
  run,         // Another begins.
  step,        // The value is its number.
  finished,    // A script may print this after a crash too.
  ready,       // A server listens, or has answered.
  connected,   // NCCL's ranks have found each other.
  taken_back,  // The value is the code of the error that was none.
  retried,     // Likewise. A retry that fails prints the error again.
  good_exit,
  bad_exit,
  killed,       // From outside. The value says how.
  setting,      // It is on. The value is NAME=VALUE.
  application,  // The value is the name of its `Dialect`.
  ranks,        // The job has some.
  end,          // The last line that has a time.
  check_began,  // Of compute-sanitizer.
  check_ended,
};

struct MarkRule {
  // As a `Message`'s. A rule without any is tried only on the log's last lines, and only after an error.
  std::string_view triggers;
  Pattern pattern;  // Without one, the first line that has a trigger is enough.
  MarkKind kind;
  std::string_view value;  // `{name}` stands for a capture.
};

// All that match count.
std::span<const MarkRule> mark_rules();

}  // namespace gpudiag
