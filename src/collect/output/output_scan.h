// Reads the program's standard output and error for errors. A file is read back afterwards, so the program
// keeps it as it is. A pipe gets a relay.
#pragma once

#include <sys/types.h>

#include "collect/output/output_relay.h"
#include "gpudiag/commands.h"

namespace gpudiag {

class OutputScan {
 public:
  explicit OutputScan(ExecOptions::Scan scan);

  // In the program's process, between fork and exec.
  [[nodiscard]] bool redirect() const;

  // Nothing if no stream was read.
  std::optional<LogEvidence> finish();

 private:
  struct Stream {
    std::vector<int> descriptors;  // Both, where they lead to one place.
    std::string name;
    std::optional<off_t> file_start;
    std::optional<OutputRelay> relay;
  };

  void add(std::vector<int> descriptors, std::string name, ExecOptions::Scan scan);

  std::vector<Stream> streams_;
  std::vector<Gap> gaps_;
};

}  // namespace gpudiag
