#include "collect/stacks/proc_session.h"

namespace gpudiag {
namespace {

// libdwfl's standard search would also ask a debuginfod server, if the environment names one.
constexpr Dwfl_Callbacks kProcCallbacks{.find_elf = dwfl_linux_proc_find_elf,
                                        .find_debuginfo = [](auto... /*unused*/) { return -1; }};

}  // namespace

ProcSession open_process(int pid) {
  ProcSession session(dwfl_begin(&kProcCallbacks), dwfl_end);
  if (session && (dwfl_linux_proc_report(session.get(), pid) != 0 ||
                  dwfl_report_end(session.get(), nullptr, nullptr) != 0))
    session.reset();
  return session;
}

}  // namespace gpudiag
