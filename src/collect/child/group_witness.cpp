#include "collect/child/group_witness.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "collect/child/inherited_descriptors.h"
#include "collect/child/spawn.h"

namespace gpudiag {

std::uint64_t GroupWitness::take_signals() {
  // Under another name than gpudiag's, or `pkill gpudiag` would pass for a signal to the group.
  const pid_t next = spawn({"/bin/sleep", "infinity"}, {}, [] {
                       sigset_t all{};
                       sigfillset(&all);
                       sigprocmask(SIG_SETMASK, &all, nullptr);
                       prctl(PR_SET_PDEATHSIG, SIGKILL);
                       close_descriptors_at_exec_from(0);
                       return true;
                     }).pid;
  std::uint64_t pending = 0;
  std::ifstream status(fmt::format("/proc/{}/status", pid_));
  for (std::string word; status >> word;) {
    if (word == "ShdPnd:") status >> std::hex >> pending;
  }
  end();
  pid_ = next;
  return pending;
}

void GroupWitness::end() {
  if (pid_ > 0 && kill(pid_, SIGKILL) == 0) waitpid(pid_, nullptr, 0);
  pid_ = -1;
}

}  // namespace gpudiag
