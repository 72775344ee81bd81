// Nothing in a signal tells whether it was sent to gpudiag alone or to its whole process group, in which case
// the program has its own copy. So an idle child stays in the group, and collects what the group is sent.
#pragma once

#include <sys/types.h>

#include <cstdint>

namespace gpudiag {

class GroupWitness {
 public:
  GroupWitness() = default;
  GroupWitness(const GroupWitness&) = delete;
  GroupWitness& operator=(const GroupWitness&) = delete;
  ~GroupWitness() { end(); }

  // Begins anew. Returns the signals since the last call, with bit N-1 for signal N; 0 where that cannot be
  // told.
  std::uint64_t take_signals();

 private:
  void end();

  pid_t pid_ = -1;
};

}  // namespace gpudiag
