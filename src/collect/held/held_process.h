// A watched process that waits while gpudiag reads its memory: gpudiag's end of contract/lending.h.
#pragma once

#include <map>
#include <memory>

#include "collect/child/supervisor.h"
#include "contract/lending.h"

namespace gpudiag {

// Not valid where there can be no socket, and then no process is held.
Descriptor listen_for_held_processes(const fs::path& live_folder);

// The process goes on when this is destroyed.
class HeldProcess {
 public:
  // The next that is waiting, if any. None waits for longer than `longest_hold`.
  static std::optional<HeldProcess> accept(const Descriptor& listener,
                                           std::chrono::milliseconds longest_hold);

  [[nodiscard]] int pid() const { return hello_.pid; }
  [[nodiscard]] bool is_at_a_fault() const { return hello_.moment == lending::Moment::kAtFault; }

  // By their addresses.
  const std::map<std::uint64_t, lending::Block>& blocks();
  const lending::Block* block_at(std::uint64_t address);

  // The range may run through several blocks that touch.
  Result<std::string> read(std::uint64_t address, std::uint64_t bytes);

  Result<std::string> ask(lending::Request request, std::string_view name = {});
  Result<std::vector<std::string>> ask_for_list(lending::Request request, std::string_view name = {});

 private:
  HeldProcess(Descriptor socket, lending::Hello hello, std::chrono::milliseconds longest_hold);

  Result<lending::Message> exchange(lending::Request request, std::string_view name = {});
  Result<std::string> read_within(const lending::Block& block, std::uint64_t address, std::uint64_t bytes);
  Result<std::string> read_by_reader(const lending::Block& block, std::uint64_t address, std::uint64_t bytes);
  void start_reader(const lending::GpuId& gpu);
  [[nodiscard]] bool has_gone_on() const;
  [[nodiscard]] Error too_late() const;

  std::unique_ptr<BackgroundChild> reader_;
  Descriptor to_reader_;
  Descriptor socket_;
  lending::Hello hello_;
  std::chrono::milliseconds longest_hold_;
  std::optional<std::map<std::uint64_t, lending::Block>> blocks_;
  std::uint64_t opened_block_ = 0;  // The one that the reader read last.
};

}  // namespace gpudiag
