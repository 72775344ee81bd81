#include "collect/watch/dump_settings.h"

#include "base/words.h"

namespace gpudiag {
namespace {

constexpr int kFirstWithFlags = 555;          // CUDA 12.5
constexpr int kFirstWithConstbankFlag = 560;  // CUDA 12.6

}  // namespace

EnvironmentChanges light_dump_settings(std::string_view kernel_module) {
  const std::optional<int> branch = words::to_number<int>(kernel_module.substr(0, kernel_module.find('.')));
  const bool knows_flags = branch && *branch >= kFirstWithFlags;
  const bool lacks_constbank_flag = branch && *branch < kFirstWithConstbankFlag;

  // With other flags, driver 580 cuts dumps off, or swallows the error so that the program goes on.
  std::string flags = "skip_nonrelocated_elf_images,skip_global_memory,skip_shared_memory,skip_local_memory";
  if (!lacks_constbank_flag) flags += ",skip_constbank_memory";
  return {{"CUDA_COREDUMP_GENERATION_FLAGS", flags},
          {"CUDA_ENABLE_LIGHTWEIGHT_COREDUMP", knows_flags ? std::nullopt : std::optional<std::string>("1")},
          {"CUDA_ENABLE_CPU_COREDUMP_ON_EXCEPTION", std::nullopt}};
}

}  // namespace gpudiag
