#include "recorder/host_stack.h"

#include <elf.h>
#include <link.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace gpudiag::recorder {
namespace {

// Filled inside dl_iterate_phdr, which holds a lock of the loader's: nothing here allocates or throws.
struct LoadedModule {
  std::uint64_t wanted = 0;
  format::Module bounds{};
  const char* name = nullptr;
  std::string_view build_id;
};

std::string_view find_build_id(std::string_view notes) {
  const auto padded = [](std::size_t bytes) { return (bytes + 3) / 4 * 4; };
  while (notes.size() >= sizeof(Elf64_Nhdr)) {
    Elf64_Nhdr note{};
    std::memcpy(&note, notes.data(), sizeof note);
    const std::size_t value = sizeof note + padded(note.n_namesz);
    const std::size_t next = value + padded(note.n_descsz);
    if (next > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID) return notes.substr(value, note.n_descsz);
    notes.remove_prefix(next);
  }
  return {};
}

int match_module(dl_phdr_info* info, std::size_t /*size*/, void* data) {
  auto& module = *static_cast<LoadedModule*>(data);
  const std::span segments(info->dlpi_phdr, info->dlpi_phnum);
  const auto holder = std::ranges::find_if(segments, [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && module.wanted - (info->dlpi_addr + segment.p_vaddr) < segment.p_memsz;
  });
  if (holder == segments.end()) return 0;

  const std::uint64_t begin = info->dlpi_addr + holder->p_vaddr;
  module.bounds = {.load_bias = info->dlpi_addr, .begin = begin, .end = begin + holder->p_memsz};
  module.name = info->dlpi_name;
  for (const Elf64_Phdr& segment : segments) {
    if (segment.p_type != PT_NOTE || !module.build_id.empty()) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers.
    const auto* notes = reinterpret_cast<const char*>(info->dlpi_addr + segment.p_vaddr);
    module.build_id = find_build_id({notes, segment.p_memsz});
  }
  return 1;
}

bool is_plumbing(std::string_view path) {
  const std::string_view file = path.substr(path.rfind('/') + 1);
  return file.starts_with("libcuda.so") || file.starts_with("libcupti") || file.starts_with("libgpudiag");
}

}  // namespace

RawStack walk_stack() {
  RawStack stack;
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* data) {
        auto& walked = *static_cast<RawStack*>(data);
        if (const std::uint64_t address = _Unwind_GetIP(context)) walked.frames[walked.depth++] = address;
        return walked.depth < walked.frames.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &stack);
  return stack;
}

format::Frames HostModules::program_frames(const RawStack& stack) {
  format::Frames frames{};
  std::size_t kept = 0;
  for (const std::uint64_t address : std::span(stack.frames).first(stack.depth)) {
    const Range* module = find_or_record(address);
    if (module != nullptr && module->plumbing) continue;
    frames[kept++] = address;
    if (kept == frames.size()) break;
  }
  return frames;
}

const HostModules::Range* HostModules::find_or_record(std::uint64_t address) {
  for (const Range& range : known_) {
    if (address >= range.begin && address < range.end) return &range;
  }
  LoadedModule module{.wanted = address};
  if (known_.size() == ring_.section(format::kModules).capacity ||
      dl_iterate_phdr(match_module, &module) == 0) {
    return nullptr;
  }
  std::array<char, PATH_MAX> resolved{};
  const char* name = *module.name == '\0' ? "/proc/self/exe" : module.name;
  const std::string_view path = realpath(name, resolved.data()) != nullptr ? resolved.data() : module.name;

  const Range& range = known_.emplace_back(Range{module.bounds.begin, module.bounds.end, is_plumbing(path)});
  if (!range.plumbing) {
    module.bounds.path = ring_.intern(path);
    module.bounds.build_id = ring_.intern(module.build_id);
    ring_.append(format::kModules, module.bounds);
  }
  return &range;
}

}  // namespace gpudiag::recorder
