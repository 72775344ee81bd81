#include "preload/crash_net.h"

#include <ucontext.h>

#include <atomic>
#include <csignal>
#include <cstdlib>

#include "contract/live_folder.h"
#include "recorder/loaded_module.h"

namespace gpudiag::preload {
namespace {

constinit std::atomic<const char*> folder_to_tell = nullptr;
constinit struct sigaction programs_action{};

bool is_in_the_driver(const ucontext_t& context) {
#ifdef __aarch64__
  const std::uint64_t address = context.uc_mcontext.pc;
#else
  const auto address = static_cast<std::uint64_t>(context.uc_mcontext.gregs[REG_RIP]);
#endif
  const char* name = recorder::module_holding(address).name;
  const std::string_view path = name != nullptr ? name : "";
  return path.find("/libcudadebugger.so") != path.npos || path.find("/libcuda.so") != path.npos;
}

void on_crash(int signal, siginfo_t* details, void* context) {
  if (is_in_the_driver(*static_cast<const ucontext_t*>(context))) {
    live::leave_marker(folder_to_tell, static_cast<int>(live::AbortReason::kDriverCrashed), live::kAborts);
    std::abort();
  }
  sigaction(signal, &programs_action, nullptr);
  if (details->si_code <= 0) static_cast<void>(std::raise(signal));  // A fault comes again by itself.
}

}  // namespace

void spread_crash_net(const char* live_folder) {
  folder_to_tell = live_folder;
  struct sigaction action{};
  action.sa_sigaction = on_crash;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, &programs_action);
}

}  // namespace gpudiag::preload
