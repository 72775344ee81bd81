#include "collect/stacks/native_stack.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <thread>

#include "base/files.h"
#include "collect/stacks/proc_session.h"
#include "read/symbols/host_symbols.h"
#include "read/symbols/signature.h"
#include "read/symbols/source_text.h"

namespace gpudiag {
namespace {

constexpr std::size_t kMostNativeFrames = 48;
constexpr int kLongestStopMilliseconds = 500;

// The wait leaves an exit to the process's parent, and a signal to the process.
bool stop_for_tracing(int pid) {
  if (ptrace(PTRACE_SEIZE, pid, nullptr, nullptr) != 0 ||
      ptrace(PTRACE_INTERRUPT, pid, nullptr, nullptr) != 0)
    return false;
  for (int waited = 0; waited < kLongestStopMilliseconds; ++waited) {
    siginfo_t stop{};
    if (waitid(P_PID, static_cast<id_t>(pid), &stop, WSTOPPED | WNOHANG | WNOWAIT) != 0) return false;
    if (stop.si_pid != 0) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

// The kernel restarts most calls that a stop breaks off, but `epoll_wait` and a few others return EINTR,
// which a program without signal handlers does not expect. This has them restarted too, unless a handler is
// to run.
void restart_broken_call(int pid) {
  constexpr long long kRestartWithoutHandler = -514;  // The kernel's ERESTARTNOHAND.
  user_regs_struct registers{};
  if (ptrace(PTRACE_GETREGS, pid, nullptr, &registers) != 0) return;
  const auto call = static_cast<long long>(registers.orig_rax);
  const auto result = static_cast<long long>(registers.rax);
  if (call < 0 || call == SYS_close || result != -EINTR) return;
  registers.rax = static_cast<unsigned long long>(kRestartWithoutHandler);
  ptrace(PTRACE_SETREGS, pid, nullptr, &registers);
}

int add_native_frame(Dwfl_Frame* frame, void* data) {
  auto& addresses = *static_cast<std::vector<Dwarf_Addr>*>(data);
  Dwarf_Addr address = 0;
  bool was_interrupted = false;
  if (!dwfl_frame_pc(frame, &address, &was_interrupted)) return DWARF_CB_ABORT;
  addresses.push_back(was_interrupted ? address : address - 1);  // A return address may be the next line's.
  return addresses.size() < kMostNativeFrames ? DWARF_CB_OK : DWARF_CB_ABORT;
}

// The kernel lets a process go when the thread that traces it ends. That also holds for one that is stuck in
// the kernel, and could not be told to.
std::vector<Dwarf_Addr> unwind_process(Dwfl* session, int pid) {
  std::vector<Dwarf_Addr> addresses;
  std::thread([&] {
    if (dwfl_linux_proc_attach(session, pid, true) != 0 || !stop_for_tracing(pid)) return;
    restart_broken_call(pid);
    dwfl_getthread_frames(session, pid, add_native_frame, &addresses);
  }).join();
  return addresses;
}

SourceFrame named_frame(Dwfl_Module* module, Dwarf_Addr address) {
  const char* symbol = dwfl_module_addrname(module, address);
  const char* path = dwfl_module_info(module, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  const std::string name = symbol != nullptr ? symbol : "";
  return {.file = fs::path(path != nullptr ? path : "").filename(),
          .function = bare_name(demangle(name.substr(0, name.find('@'))))};
}

// What the program's own code called. Without its lines, that is the last frame to be in a library.
std::string native_callee(const Stack& stack) {
  const SourceFrame* own = own_frame(stack);
  const auto is_the_programs = [](const SourceFrame& frame) {
    return frame.file.find(".so") == std::string::npos && !frame.file.starts_with('[');
  };
  const auto caller =
      own != nullptr ? stack.begin() + (own - stack.data()) : std::ranges::find_if(stack, is_the_programs);
  if (caller == stack.begin() || caller == stack.end()) return {};
  const std::string& name = std::prev(caller)->function;
  return name.substr(name.starts_with("PMPI_") ? 1 : std::min(name.find_first_not_of('_'), name.size()));
}

}  // namespace

Whereabouts native_whereabouts(int pid) {
  Whereabouts seen;
  const ProcSession session = open_process(pid);
  if (!session) return seen;
  for (const Dwarf_Addr address : unwind_process(session.get(), pid)) {
    Dwfl_Module* module = dwfl_addrmodule(session.get(), address);
    if (module == nullptr) continue;
    Stack frames = source_frames_at(module, address);
    // An interpreter's own lines say nothing, even where it has them.
    if (frames.empty() || named_frame(module, address).file.find("python") != std::string::npos)
      frames = {named_frame(module, address)};
    std::ranges::move(frames, std::back_inserter(seen.native));
  }
  add_source_text(seen.native);
  seen.call = native_callee(seen.native);
  return seen;
}

}  // namespace gpudiag
