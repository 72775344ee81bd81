// Where gpudiag's own files are. The build folder has the same layout as an installed one.
#pragma once

#include <string_view>

#include "base/files.h"

namespace gpudiag::installation {

inline fs::path prefix() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path(); }

inline fs::path recorder() { return prefix() / "lib/gpudiag/libgpudiag-trace.so"; }
inline fs::path nccl_plugin() { return prefix() / "lib/gpudiag/libgpudiag-nccl.so"; }
inline fs::path preload() { return prefix() / "lib/gpudiag/libgpudiag-preload.so"; }
inline fs::path xid_listener() { return prefix() / "libexec/gpudiag/xid-listener"; }
inline fs::path node_probe() { return prefix() / "libexec/gpudiag/node-probe"; }
inline fs::path nvml_probe() { return prefix() / "libexec/gpudiag/nvml-probe"; }
inline fs::path host_probe() { return prefix() / "libexec/gpudiag/host-probe"; }
inline fs::path load_probe() { return prefix() / "libexec/gpudiag/load-probe"; }
inline fs::path memory_reader() { return prefix() / "libexec/gpudiag/memory-reader"; }
inline fs::path relauncher() { return prefix() / "libexec/gpudiag/relauncher"; }
inline fs::path python_hook() { return prefix() / "lib/gpudiag/python"; }
inline fs::path case_program(std::string_view name) { return prefix() / "libexec/gpudiag/cases" / name; }

// Holds the replay, and the cases' sources under the relative paths that their debug information gives.
inline fs::path data() { return prefix() / "share/gpudiag"; }

}  // namespace gpudiag::installation
