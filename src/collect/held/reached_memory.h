// Saves the memory that a launch's arguments reach, through pointers in structs and in buffers too.
#pragma once

#include <deque>
#include <set>

#include "base/packed_file.h"
#include "collect/held/held_process.h"
#include "model/launch_capture.h"

namespace gpudiag {

class ReachedMemory {
 public:
  // `known` are the tensors and allocations that were live at the launch, a tensor before its pool's block.
  // They keep the neighbours of an array out of the capture.
  ReachedMemory(HeldProcess& process, const std::vector<MemorySpan>& known, std::uint64_t limit_bytes);

  // Any aligned word that lies in an allocation is taken for a pointer.
  void follow_pointers_in(std::string_view bytes);

  // Adds all that has been reached, and all that this reaches in turn, to `data` and to `capture`.
  void save(PackedFile& data, LaunchCapture& capture);

 private:
  [[nodiscard]] MemorySpan array_around(const lending::Block& block, std::uint64_t address) const;
  Result<> save_array(const MemorySpan& array, PackedFile& data, LaunchCapture& capture);

  HeldProcess& process_;
  std::map<std::uint64_t, MemorySpan> known_;  // By their addresses, as is the next.
  std::map<std::uint64_t, MemorySpan> reached_;
  std::deque<MemorySpan> unsaved_;
  std::uint64_t limit_bytes_;
  std::uint64_t read_bytes_ = 0;
};

}  // namespace gpudiag
