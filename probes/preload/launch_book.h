// For a capture: the latest launches, each with all that it takes to make it again. Thread-safe.
#pragma once

#include <deque>
#include <memory>

#include "contract/lending.h"
#include "preload/code_shelf.h"

namespace gpudiag::preload {

class LaunchBook {
 public:
  explicit LaunchBook(CodeShelf& shelf);

  // Before the driver is given it. Returns whether it is the launch that `--capture-kernel` has chosen.
  bool enter(const recorder::DriverCall& call, const recorder::LaunchRequest& request);

  // Is shown each call that the driver has carried out.
  void follow(const recorder::DriverCall& call);

  // Each is a `lending::Launch`, and the oldest comes first. An empty name gives the chosen launch.
  std::vector<std::string> launches_of(std::string_view kernel);

 private:
  struct Kernel {
    std::string name;
    std::vector<lending::Parameter> parameters;
    std::uint64_t image = 0;
    bool is_wanted = false;
  };

  struct Entry {
    std::shared_ptr<const Kernel> kernel;
    lending::Launch head;
    std::string buffer;

    [[nodiscard]] std::string message() const;
  };

  // These two ask the driver without the lock: a call waits for a dump, and the book is read during one.
  std::shared_ptr<const Kernel> kernel_of(CUfunction function);
  lending::Launch common_to(std::uint32_t context);

  CodeShelf& shelf_;
  recorder::Driver driver_;
  std::string wanted_;
  std::uint64_t wanted_number_;
  std::uint64_t wanted_so_far_ = 0;

  std::mutex lock_;
  std::unordered_map<CUfunction, std::shared_ptr<const Kernel>> kernels_;
  std::unordered_map<std::uint32_t, lending::Launch> contexts_;  // What all the launches of each have alike.
  std::deque<Entry> launches_;
  std::deque<Entry> graph_nodes_;
  std::optional<Entry> chosen_;
};

}  // namespace gpudiag::preload
