#include "collect/output/output_scan.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>

#include "read/log/log_reader.h"

namespace gpudiag {
namespace {

using Scan = ExecOptions::Scan;

struct stat status_of(int descriptor) {
  struct stat status{};
  fstat(descriptor, &status);
  return status;
}

void read_back(int descriptor, off_t start, const std::string& name, EventTally& tally) {
  std::ifstream file("/proc/self/fd/" + std::to_string(descriptor), std::ios::binary);
  const off_t size = status_of(descriptor).st_size;
  if (size < start) start = 0;  // It was emptied meanwhile.
  file.seekg(start);
  LogReader reader(name, tally);
  std::string block(std::size_t{1} << 17U, '\0');
  // Others may go on writing to it.
  for (off_t left = size - start; left > 0 && file; left -= file.gcount()) {
    file.read(block.data(), std::min<off_t>(left, std::ssize(block)));
    reader.feed({block.data(), static_cast<std::size_t>(file.gcount())});
  }
  reader.finish();
}

}  // namespace

OutputScan::OutputScan(Scan scan) {
  if (scan == Scan::never) return;
  const struct stat output = status_of(STDOUT_FILENO);
  const struct stat errors = status_of(STDERR_FILENO);
  if (output.st_dev == errors.st_dev && output.st_ino == errors.st_ino) {
    add({STDOUT_FILENO, STDERR_FILENO}, "the program's output", scan);
  } else {
    add({STDERR_FILENO}, "standard error", scan);
    add({STDOUT_FILENO}, "standard output", scan);
  }
}

void OutputScan::add(std::vector<int> descriptors, std::string name, Scan scan) {
  const int descriptor = descriptors[0];
  const struct stat status = status_of(descriptor);
  // A stream that was closed has by now given its number to a file of gpudiag's own.
  if (fcntl(descriptor, F_GETFD) != 0) return;
  Stream stream{std::move(descriptors), std::move(name)};
  if (S_ISREG(status.st_mode)) {
    const bool appends = (fcntl(descriptor, F_GETFL) & O_APPEND) != 0;
    stream.file_start = appends ? status.st_size : lseek(descriptor, 0, SEEK_CUR);
  } else if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || scan == Scan::always) {
    Result<OutputRelay> relay = OutputRelay::start(descriptor, stream.name);
    if (relay) stream.relay = std::move(*relay);
    if (!relay) gaps_.push_back({stream.name, relay.error().message});
  }
  if (stream.file_start || stream.relay) streams_.push_back(std::move(stream));
}

bool OutputScan::redirect() const {
  return std::ranges::all_of(streams_, [](const Stream& stream) {
    return !stream.relay || std::ranges::all_of(stream.descriptors, [&](int place) {
      return dup2(stream.relay->inlet(), place) == place;
    });
  });
}

std::optional<LogEvidence> OutputScan::finish() {
  if (streams_.empty() && gaps_.empty()) return std::nullopt;
  EventTally tally;
  for (Stream& stream : std::exchange(streams_, {})) {
    if (stream.file_start) {
      read_back(stream.descriptors[0], *stream.file_start, stream.name, tally);
    } else if (Result<LogEvidence> relayed = stream.relay->finish()) {
      tally.add_all(std::move(*relayed));
    } else {
      gaps_.push_back({stream.name, relayed.error().message});
    }
  }
  LogEvidence evidence = tally.evidence();
  evidence.gaps = gaps_;
  return evidence;
}

}  // namespace gpudiag
