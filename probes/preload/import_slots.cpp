#include "preload/import_slots.h"

#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <span>

#include "base/descriptor.h"
#include "preload/dynamic_section.h"
#include "recorder/loaded_module.h"

namespace gpudiag::preload {
namespace {

// NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as integers.
class LinkedModule {
 public:
  explicit LinkedModule(const dl_phdr_info& module)
      : bias_(module.dlpi_addr), segments_(module.dlpi_phdr, module.dlpi_phnum), section_(module) {}

  [[nodiscard]] bool needs(std::string_view name) const {
    constexpr std::string_view kPrefix = "lib";
    return std::ranges::any_of(section_.entries(), [&](const Elf64_Dyn& entry) {
      const std::string_view file = entry.d_tag == DT_NEEDED ? text(entry.d_un.d_val) : "";
      return file.starts_with(kPrefix) && file.substr(kPrefix.size()).starts_with(name);
    });
  }

  [[nodiscard]] std::span<const Elf64_Rela> calls() const {
    return {section_.table<Elf64_Rela>(DT_JMPREL), section_.value(DT_PLTRELSZ) / sizeof(Elf64_Rela)};
  }

  // Empty unless another module defines it.
  [[nodiscard]] std::string_view imported_name(const Elf64_Rela& call) const {
    const Elf64_Sym& symbol = section_.table<Elf64_Sym>(DT_SYMTAB)[ELF64_R_SYM(call.r_info)];
    return symbol.st_shndx == SHN_UNDEF ? text(symbol.st_name) : "";
  }

  [[nodiscard]] ImportSlot slot(const Elf64_Rela& call) const {
    ImportSlot slot{reinterpret_cast<void**>(bias_ + call.r_offset)};
    slot.is_read_only = has_in(PT_GNU_RELRO, static_cast<void*>(slot.place));
    slot.is_lazy = has_in(PT_LOAD, slot.function());
    return slot;
  }

 private:
  [[nodiscard]] std::string_view text(std::size_t offset) const {
    return section_.table<char>(DT_STRTAB) + offset;
  }

  [[nodiscard]] bool has_in(Elf64_Word type, const void* address) const {
    return std::ranges::any_of(segments_, [&](const Elf64_Phdr& segment) {
      return segment.p_type == type &&
             reinterpret_cast<Elf64_Addr>(address) - (bias_ + segment.p_vaddr) < segment.p_memsz;
    });
  }

  Elf64_Addr bias_;
  std::span<const Elf64_Phdr> segments_;
  DynamicSection section_;
};
// NOLINTEND(performance-no-int-to-ptr)

// The loader's count of the modules that it has loaded, as of the last whole search.
constinit std::atomic<unsigned long long> modules_searched = 0;

struct SlotSearch {
  std::string_view name;
  void (*visit)(std::string_view, const ImportSlot&);
  unsigned long long modules = 0;
  bool is_whole = true;
};

// Another thread may be loading the module. Until the loader has filled a slot, that leads to no code.
bool is_filled(const ImportSlot& slot) {
  return recorder::module_holding(reinterpret_cast<std::uintptr_t>(slot.function())).name != nullptr;
}

int search_module(dl_phdr_info* info, std::size_t /*size*/, void* data) {
  auto& search = *static_cast<SlotSearch*>(data);
  search.modules = info->dlpi_adds;
  if (search.modules == modules_searched) return 1;
  const LinkedModule module(*info);
  if (!module.needs(search.name)) return 0;
  for (const Elf64_Rela& call : module.calls()) {
    const std::string_view symbol = module.imported_name(call);
    if (!symbol.starts_with(search.name)) continue;
    if (const ImportSlot slot = module.slot(call); is_filled(slot)) {
      search.visit(symbol, slot);
    } else {
      search.is_whole = false;
    }
  }
  return 0;
}

}  // namespace

void* ImportSlot::function() const { return std::atomic_ref(*place).load(); }

// `mprotect` could race with the loader's own. A write to this file needs no change of the page's rights.
void ImportSlot::redirect(void* to) const {
  if (!is_read_only) {
    std::atomic_ref(*place).store(to);
    return;
  }
  const int saved_errno = errno;
  const Descriptor memory(open("/proc/self/mem", O_WRONLY | O_CLOEXEC));
  [[maybe_unused]] const ssize_t written =
      pwrite(memory.get(), static_cast<void*>(&to), sizeof to, reinterpret_cast<off_t>(place));
  errno = saved_errno;
}

// `dl_iterate_phdr` takes a lock, but not the one that `dlopen` holds while constructors run.
void visit_new_slots(std::string_view name, void (*visit)(std::string_view, const ImportSlot&)) {
  SlotSearch search{name, visit};
  dl_iterate_phdr(search_module, &search);
  if (search.is_whole) modules_searched = search.modules;
}

}  // namespace gpudiag::preload
