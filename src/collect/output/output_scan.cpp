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

}  // namespace

// Returns whether it got to the end.
bool OutputScan::read_back(const Stream& stream, const std::function<bool()>& must_stop, EventTally& tally) {
  const int descriptor = stream.descriptors[0];
  std::ifstream file("/proc/self/fd/" + std::to_string(descriptor), std::ios::binary);
  const off_t size = status_of(descriptor).st_size;  // Others may go on writing to it.
  off_t position =
      stream.file_start <= size ? stream.file_start.value_or(0) : 0;  // Or it was emptied meanwhile.
  std::map<off_t, off_t> own_parts = stream.own_parts;
  own_parts.emplace(size, size);
  LogReader reader(stream.name, tally);
  std::string block(std::size_t{1} << 17U, '\0');
  bool stopped = false;
  for (const auto& [begin, end] : own_parts) {
    for (file.seekg(position); position < begin && file && !stopped; position += file.gcount()) {
      file.read(block.data(), std::min<off_t>(begin - position, std::ssize(block)));
      reader.feed({block.data(), static_cast<std::size_t>(file.gcount())});
      stopped = must_stop();
    }
    position = end;
  }
  reader.finish();
  return !stopped;
}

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

void OutputScan::leave_out(const std::function<void()>& print) {
  const off_t before = status_of(STDERR_FILENO).st_size;
  print();
  for (Stream& stream : streams_) {
    if (stream.descriptors.back() == STDERR_FILENO)
      stream.own_parts[before] = status_of(STDERR_FILENO).st_size;
  }
}

std::optional<LogEvidence> OutputScan::finish(const std::function<bool()>& must_end) {
  if (streams_.empty() && gaps_.empty()) return std::nullopt;
  std::optional<std::chrono::steady_clock::time_point> asked_at;
  const auto must_stop = [&] {
    if (!asked_at && must_end()) asked_at = std::chrono::steady_clock::now();
    return asked_at && std::chrono::steady_clock::now() - *asked_at > std::chrono::seconds(1);
  };
  EventTally tally;
  for (Stream& stream : std::exchange(streams_, {})) {
    if (stream.file_start) {
      if (!read_back(stream, must_stop, tally))
        gaps_.push_back({"the rest of " + stream.name, "gpudiag was asked to end"});
    } else if (Result<LogEvidence> relayed = stream.relay->finish(must_stop)) {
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
