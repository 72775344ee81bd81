// Reads a recording, whether it is the recorder's whole ring or the compact form that evidence keeps.
#pragma once

#include <set>
#include <string>

#include <string_view>

#include "gpudiag/recording.h"
#include "gpudiag/result.h"

namespace gpudiag {

// A cut-off recording gives what it still holds, and lists the loss in `problems`. An error means that
// this is no recording, or one of a newer version.
Result<Recording> read_recording(std::string_view bytes);

// Every stack that it holds.
std::set<ReturnAddresses> all_sites(const Recording& recording);

// The little that is cheap enough to read again and again from a running process's ring.
struct Pulse {
  bool faulted = false;
  bool busy = false;           // Some launch's breadcrumb has not arrived.
  std::uint64_t progress = 0;  // It changes whenever one does.
  std::uint64_t activity = 0;  // Likewise, and with each launch, copy and collective.
  bool has_peers = false;
  bool is_blind = false;  // The recorder has stopped, so the process may be at work unseen.
};

Pulse read_pulse(std::string_view bytes);

// The same recording, in the same format, without its unused space.
Result<std::string> compact_recording(std::string_view bytes);

// The same recording without the text of any notebook's cell. That is kept in pieces, in which a secret could
// not be recognised.
std::string without_cells(std::string bytes);

}  // namespace gpudiag
