// Reads the program's standard output and error for errors. A file is read back afterwards, so the program
// keeps it as it is. A pipe gets a relay.
#pragma once

#include <sys/types.h>

#include "collect/output/output_relay.h"
#include "gpudiag/commands.h"
#include "read/log/log_reader.h"

namespace gpudiag {

class OutputScan {
 public:
  explicit OutputScan(ExecOptions::Scan scan);

  // In the program's process, between fork and exec.
  [[nodiscard]] bool redirect() const;

  // What `print` adds to a file is gpudiag's own.
  void leave_out(const std::function<void()>& print);

  // Nothing if no stream was read. Once `must_end` says so, it takes another second at most.
  std::optional<LogEvidence> finish(const std::function<bool()>& must_end);

 private:
  struct Stream {
    std::vector<int> descriptors;  // Both, where they lead to one place.
    std::string name;
    std::optional<off_t> file_start;
    std::optional<OutputRelay> relay;
    std::map<off_t, off_t> own_parts;  // Where each begins and ends.
  };

  void add(std::vector<int> descriptors, std::string name, ExecOptions::Scan scan);

  static bool read_back(const Stream& stream, const std::function<bool()>& must_stop, EventTally& tally);

  std::vector<Stream> streams_;
  std::vector<Gap> gaps_;
};

}  // namespace gpudiag
