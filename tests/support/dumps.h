// Real dumps as fixtures, and ways to change them.
#pragma once

#include <elf.h>

#include <functional>

#include "base/bytes.h"
#include "support/command.h"

namespace gpudiag::test {

inline fs::path dump_path(const std::string& name) {
  return TESTS_DIR "/fixtures/dumps/" + name + ".core.xz";
}

inline std::string plain_dump(const std::string& name) {
  return run_command({"/usr/bin/env", "xz", "-dc", dump_path(name)}).out;
}

inline Ran explain_bytes(std::string_view bytes) {
  const ScratchFolder folder = scratch();
  write(folder.path() / "input", bytes);
  return gpudiag({"explain", "--json", folder.path() / "input"});
}

template <typename T>
void overwrite(std::string& bytes, std::size_t offset, const T& value) {
  bytes.replace(offset, sizeof value, reinterpret_cast<const char*>(&value), sizeof value);
}

// `change` may append to the dump, and point the section at what it appended.
inline void change_sections(std::string& dump, const std::function<void(Elf64_Shdr&)>& change) {
  const auto header = load<Elf64_Ehdr>(dump);
  for (std::size_t i = 0; i < header.e_shnum; ++i) {
    const std::size_t offset = header.e_shoff + i * sizeof(Elf64_Shdr);
    auto section = load<Elf64_Shdr>(slice(dump, offset));
    change(section);
    overwrite(dump, offset, section);
  }
}

}  // namespace gpudiag::test
