// A node as someone saved it with `nvidia-smi -q`, in the readings that a live check takes.
#pragma once

#include "gpudiag/node.h"
#include "model/readings.h"

namespace gpudiag {

struct Capture {
  ProbeRun nvml;
  std::optional<Version> cuda;
  std::optional<double> time;  // It names no zone, so this is as if in UTC.
  std::string gap;             // What it lacks of its node.
  bool has_health = false;     // Otherwise it was cut off before the first such reading.
  bool lacks_numbers = false;  // Some GPUs may be missing, so a GPU's place does not give its number.

  // nvidia-smi names no host, but what stands around its output may.
  std::string host;
  std::string answerer;      // The host in whose answer it stands, which may have asked others in turn.
  std::optional<int> label;  // A launcher's number for the task that printed it.
  std::string title;         // A word above it that may be the host's name.
  std::string file;
  bool is_beside_a_log = false;

  [[nodiscard]] bool is_named() const {
    return !host.empty() || !answerer.empty() || !title.empty() || label;
  }
};

// They have the same GPUs in the same places.
bool have_the_same_gpus(const Capture& one, const Capture& other);

}  // namespace gpudiag
