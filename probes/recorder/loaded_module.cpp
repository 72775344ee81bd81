#include "recorder/loaded_module.h"

#include <elf.h>
#include <link.h>

#include <algorithm>
#include <cstring>
#include <span>

namespace gpudiag::recorder {
namespace {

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

struct Search {
  std::uint64_t wanted = 0;
  LoadedModule found;
};

// dl_iterate_phdr holds a lock of the loader's meanwhile, so nothing here allocates or throws.
int match_module(dl_phdr_info* info, std::size_t /*size*/, void* data) {
  auto& search = *static_cast<Search*>(data);
  LoadedModule& module = search.found;
  const std::span segments(info->dlpi_phdr, info->dlpi_phnum);
  const auto holder = std::ranges::find_if(segments, [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && search.wanted - (info->dlpi_addr + segment.p_vaddr) < segment.p_memsz;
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

}  // namespace

LoadedModule module_holding(std::uint64_t address) {
  Search search{.wanted = address};
  dl_iterate_phdr(match_module, &search);
  return search.found;
}

}  // namespace gpudiag::recorder
