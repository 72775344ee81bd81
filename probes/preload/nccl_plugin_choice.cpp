#include "preload/nccl_plugin_choice.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "contract/live_folder.h"

namespace gpudiag::preload {
namespace {

bool has_a_profiler(const std::string& library) {
  constexpr int kVersionsTried = 16;
  void* handle = dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  for (int version = 1; handle != nullptr && version <= kVersionsTried; ++version) {
    if (dlsym(handle, ("ncclProfiler_v" + std::to_string(version)).c_str()) != nullptr) return true;
  }
  return false;
}

// Without the variable, NCCL tries a library of this name, and then its network plugin, which is loaded by
// now.
bool site_has_a_plugin() {
  if (dlopen("libnccl-profiler.so", RTLD_NOW | RTLD_LOCAL) != nullptr) return true;
  std::vector<std::string> plugins;
  const auto look = [](dl_phdr_info* library, std::size_t /*size*/, void* found) {
    if (std::string_view(library->dlpi_name).find("nccl-net") != std::string_view::npos)
      static_cast<std::vector<std::string>*>(found)->emplace_back(library->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(look, &plugins);
  return std::ranges::any_of(plugins, has_a_profiler);
}

}  // namespace

const char* choose_nccl_plugin() {
  const char* own = secure_getenv(live::kNcclPluginVariable);
  const bool is_free =
      own != nullptr && secure_getenv("NCCL_PROFILER_PLUGIN") == nullptr && !site_has_a_plugin();
  dlerror();  // Or the program would find our failure there.
  if (const char* folder = secure_getenv(live::kFolderVariable);
      folder != nullptr && own != nullptr && !is_free)
    live::leave_marker(folder, 0, live::kOtherPlugin);
  return is_free ? own : secure_getenv("NCCL_PROFILER_PLUGIN");
}

}  // namespace gpudiag::preload
