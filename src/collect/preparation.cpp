#include "collect/preparation.h"

#include <fmt/format.h>
#include <unistd.h>

#include "collect/node/node_survey.h"

namespace gpudiag {

Result<> prepare_new_folder(const fs::path& folder, const std::string& what) {
  std::error_code code;
  if (fs::create_directories(folder, code)) fs::permissions(folder, fs::perms::owner_all, code);
  if (code) return file_error("make " + what, folder, code);
  if (access(folder.c_str(), R_OK | W_OK | X_OK) != 0) return file_error("write to " + what, folder);
  if (files_in(folder).empty()) return {};
  return Error{fmt::format("{} `{}` is not empty; name a new one", what, folder.string())};
}

EnvironmentChanges case_environment(const Node& node, const Gpu& gpu) {
  EnvironmentChanges changes = {{"CUDA_VISIBLE_DEVICES", visible_devices_for(node, gpu)}};
  // A user's debugging settings would change how a fault shows.
  for (const char* name :
       {"CUDA_LAUNCH_BLOCKING", "CUDA_DEVICE_WAITS_ON_EXCEPTION", "CUDA_ENABLE_COREDUMP_ON_EXCEPTION"}) {
    changes[name] = std::nullopt;
  }
  return changes;
}

}  // namespace gpudiag
