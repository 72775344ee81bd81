// Gives a capture its memory again, at the addresses that it had.
#pragma once

#include <cuda.h>

#include "base/input_stream.h"
#include "model/launch_capture.h"

namespace gpudiag {

// Takes a capture's data file apart, from its start.
class CapturedData {
 public:
  explicit CapturedData(InputStream stream) : stream_(std::move(stream)) {}

  // Fewer where the file ends.
  std::string take(std::size_t bytes);

 private:
  InputStream stream_;
  std::size_t used_ = 0;  // Of the stream's block.
};

// What went wrong, in words that follow "it cannot be launched:".
struct Refused {
  std::string why;
  relaunch::Status status = relaunch::kCannotLaunch;
};

using Step = std::optional<Refused>;

// Nothing for success.
Step attempt(std::string_view what, CUresult result);

// As soon as there is a context, before anything else comes to lie there.
Step reserve_addresses(const LaunchCapture& capture);

Step restore_memory(const LaunchCapture& capture, CapturedData& data);

// Of what the arrays hold now.
std::optional<std::uint64_t> digest_of_arrays(const LaunchCapture& capture);

}  // namespace gpudiag
