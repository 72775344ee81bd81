#include <elf.h>

#include <cstdint>
#include <map>
#include <random>
#include <span>
#include <vector>

#include "base/bytes.h"
#include "fuzzing.h"
#include "read/dump/reader.h"

namespace gpudiag::fuzz {
namespace {

// One section of an ELF file, or of a cubin inside it, or now and then a section's header. Each type of
// section is as likely as any other, or the registers would be chosen nearly always.
std::span<std::uint8_t> choose_section(std::span<std::uint8_t> elf, std::minstd_rand& random) {
  const std::string_view bytes(reinterpret_cast<const char*>(elf.data()), elf.size());
  const auto header = load<Elf64_Ehdr>(bytes);
  const std::string_view table = slice(bytes, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  std::map<std::uint32_t, std::vector<std::size_t>> by_type;
  for (std::size_t i = 0; i < table.size() / sizeof(Elf64_Shdr); ++i)
    by_type[load_at<Elf64_Shdr>(table, i).sh_type].push_back(i);
  if (by_type.empty()) return elf;

  const auto type = std::next(by_type.begin(), static_cast<std::ptrdiff_t>(random() % by_type.size()));
  const std::size_t index = type->second[random() % type->second.size()];
  if (random() % 4 == 0) return elf.subspan(header.e_shoff + index * sizeof(Elf64_Shdr), sizeof(Elf64_Shdr));
  const auto section = load_at<Elf64_Shdr>(table, index);
  const std::string_view held = slice(bytes, section.sh_offset, section.sh_size);
  if (held.empty() || held.size() == elf.size()) return elf;
  const std::span<std::uint8_t> inner = elf.subspan(section.sh_offset, held.size());
  return held.starts_with(ELFMAG) ? choose_section(inner, random) : inner;
}

}  // namespace

void try_input(std::string_view bytes) {
  if (read_dump(bytes)) explain_bytes(bytes);
}

}  // namespace gpudiag::fuzz

// NOLINTBEGIN(readability-identifier-naming): these names are libFuzzer's.
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* bytes, std::size_t size, std::size_t room);

// Few of a dump's bytes are ever read, and one that is inserted moves every section. So libFuzzer's mutations
// are mostly aimed at one section, which keeps its place.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* bytes, std::size_t size, std::size_t room,
                                               unsigned seed) {
  std::minstd_rand random(seed);
  if (size == 0 || random() % 10 == 0) return LLVMFuzzerMutate(bytes, size, room);
  const std::span<std::uint8_t> section = gpudiag::fuzz::choose_section({bytes, size}, random);
  LLVMFuzzerMutate(section.data(), section.size(), section.size());
  return size;
}
// NOLINTEND(readability-identifier-naming)
