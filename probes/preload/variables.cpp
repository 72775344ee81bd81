// `getenv` may run before any constructor has.
#include "preload/variables.h"

#include <array>
#include <atomic>
#include <cstdlib>
#include <string_view>

#include "preload/nccl_plugin_choice.h"

namespace gpudiag::preload {
namespace {

using live::AbortReason;

struct Sign {
  std::string_view variable;
  AbortReason reason;
};

// Each is read as a communicator is made, or as MPI starts, and not as its library is loaded.
constexpr auto kSigns = std::to_array<Sign>({
    {"NCCL_TOPO_FILE", AbortReason::kNccl},
    {"NVSHMEM_BOOTSTRAP", AbortReason::kNvshmem},
    {"OMPI_MCA_mpi_param_check", AbortReason::kMpi},  // Open MPI.
    {"MPIR_CVAR_ASYNC_PROGRESS",
     AbortReason::kMpi},  // MPICH, and Cray's, Intel's and MVAPICH, which come from it.
    {"PMI_FD", AbortReason::kMpi},
});

constinit std::atomic<const char*> dump_flags = nullptr;
constinit std::atomic<const char*> dump_file = nullptr;
constinit std::atomic<bool> file_was_read = false;
constinit std::atomic<AbortReason> communicator = AbortReason::kNone;
constinit std::atomic<void (*)()> profiler_started = nullptr;

}  // namespace

void override_dump_settings(const char* flags, const char* file) {
  dump_flags = flags;
  dump_file = file;
}

bool dump_settings_were_read() { return file_was_read; }

AbortReason communicator_started() { return communicator; }

void on_profiler(void (*started)()) { profiler_started = started; }

// By its symbol, since the C library's header has a declaration of its own.
[[gnu::visibility("default")]] const char* variable(const char* name) asm("getenv");

const char* variable(const char* name) {
  const std::string_view wanted = name;
  if (const char* flags = dump_flags; flags != nullptr && wanted == "CUDA_COREDUMP_GENERATION_FLAGS")
    return flags;
  if (const char* file = dump_file; file != nullptr && wanted == "CUDA_COREDUMP_FILE") {
    file_was_read = true;
    return file;
  }
  if (wanted == "NCCL_PROFILER_PLUGIN") return choose_nccl_plugin();
  for (const Sign& sign : kSigns) {
    if (wanted == sign.variable) communicator = sign.reason;
  }
  if (const auto started = profiler_started.load(); started != nullptr && wanted.starts_with("CUPTI_"))
    started();
  return secure_getenv(name);  // They differ only in a program that ignores LD_PRELOAD.
}

}  // namespace gpudiag::preload
