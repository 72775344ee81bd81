// The table in which a loaded module tells the loader of its symbols and of the libraries that it needs.
#pragma once

#include <link.h>

#include <algorithm>
#include <span>

namespace gpudiag::preload {

// NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as integers.
class DynamicSection {
 public:
  explicit DynamicSection(const dl_phdr_info& module) : bias_(module.dlpi_addr) {
    const std::span segments(module.dlpi_phdr, module.dlpi_phnum);
    const auto dynamic = std::ranges::find(segments, PT_DYNAMIC, &Elf64_Phdr::p_type);
    if (dynamic == segments.end()) return;
    const auto* first = reinterpret_cast<const Elf64_Dyn*>(bias_ + dynamic->p_vaddr);
    const auto* last = first;
    while (last->d_tag != DT_NULL) ++last;
    entries_ = {first, last};
  }

  [[nodiscard]] std::span<const Elf64_Dyn> entries() const { return entries_; }

  // 0 where there is no such entry.
  [[nodiscard]] Elf64_Xword value(Elf64_Sxword tag) const {
    const auto entry = std::ranges::find(entries_, tag, &Elf64_Dyn::d_tag);
    return entry != entries_.end() ? entry->d_un.d_val : 0;
  }

  // Null where there is none. glibc relocates these addresses, and musl leaves them as they are in the file.
  template <typename Entry>
  [[nodiscard]] const Entry* table(Elf64_Sxword tag) const {
    const Elf64_Addr address = value(tag);
    return reinterpret_cast<const Entry*>(address != 0 && address < bias_ ? bias_ + address : address);
  }

 private:
  Elf64_Addr bias_;
  std::span<const Elf64_Dyn> entries_;
};
// NOLINTEND(performance-no-int-to-ptr)

}  // namespace gpudiag::preload
