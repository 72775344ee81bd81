// Reads all the inputs of `explain`.
#pragma once

#include "commands/inputs.h"
#include "diagnose/fleet/node_digest.h"

namespace gpudiag {

struct Part {
  Input input;
  InputKind kind = InputKind::report;
  std::optional<NodeDigest> digest;
  std::unique_ptr<Report> report;  // Of the parts with a digest, only one keeps it.
};

struct Gathered {
  std::vector<Part> parts;
  LogEvidence logs;
  std::vector<Gap> unread;
};

// What the user named must be readable, unless it is one of many reports. What was only found in a folder
// need not be.
Result<Gathered> gather(const std::vector<Input>& inputs, const ExplainOptions& options);

}  // namespace gpudiag
