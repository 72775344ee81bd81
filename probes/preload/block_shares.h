// The program's live blocks of memory, and how each could be read after a fault. A faulted context can read
// nothing and gives out no IPC handle, so each handle is taken as its block is made. Thread-safe.
#pragma once

#include <map>
#include <mutex>

#include "contract/lending.h"
#include "recorder/recorder.h"

namespace gpudiag::preload {

class BlockShares {
 public:
  // Is shown each call that the driver has carried out, and the request that it decodes to.
  void follow(const recorder::DriverCall& call, const recorder::Request& request);

  void add(std::uint64_t address, std::uint64_t bytes, lending::Sharing sharing, std::uint32_t context);
  void remove(std::uint64_t address, std::uint64_t bytes);
  void context_destroyed(std::uint32_t context);

  // Every `lending::Block`, one after the other.
  std::string listing();

  // Whether all of the range lies in one block of the host's memory.
  bool is_on_the_host(std::uint64_t address, std::uint64_t bytes);

 private:
  struct Share {
    lending::Block block;
    std::uint32_t context;
  };

  std::mutex lock_;
  std::map<std::uint64_t, Share> shares_;
};

// For the mapping at `address`. Not valid unless its memory was made to be shared that way.
Descriptor export_mapping(std::uint64_t address);

}  // namespace gpudiag::preload
