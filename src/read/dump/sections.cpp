#include "read/dump/sections.h"

#include <cudacoredump.h>
#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/words.h"
#include "read/dump/salvage.h"

// libelf is not used for the dump's own table of sections, because it shows none at all if one is cut off.
namespace gpudiag::dump {
namespace {

const Section kNone;

auto key_of(const Section& section) { return std::tuple(section.type, section.parent, section.row); }

}  // namespace

Result<> check_dump_header(std::string_view start) {
  if (!start.starts_with(ELFMAG)) return Error{"it is not a GPU core dump"};
  if (start.size() < sizeof(Elf64_Ehdr)) return Error{"it is an ELF file that is cut off inside its header"};
  const auto header = load<Elf64_Ehdr>(start);
  if (header.e_machine == EM_CUDA) {
    if (header.e_type == ET_CORE && header.e_ident[EI_CLASS] == ELFCLASS64) return {};
    return Error{"it is a cubin, which is compiled GPU code, not a GPU core dump"};
  }
  if (header.e_type == ET_CORE) {
    return Error{
        "it is a host process's core file, which gdb reads; a GPU core dump is written when "
        "CUDA_ENABLE_COREDUMP_ON_EXCEPTION=1 is set"};
  }
  return Error{fmt::format("it is {}, not a GPU core dump",
                           header.e_type == ET_REL ? "an object file" : "a program or a shared library")};
}

Result<Sections> Sections::read(std::string_view file) {
  if (const Result<> is_dump = check_dump_header(file); !is_dump) return is_dump.error();
  const auto header = load<Elf64_Ehdr>(file);
  const std::string_view table = header.e_shoff == 0 ? "" : slice(file, header.e_shoff);
  // With 65,280 sections or more, the first entry holds the numbers that do not fit in the header.
  const auto first = load_at<Elf64_Shdr>(table, 0);
  const std::uint64_t count = header.e_shnum != 0 ? header.e_shnum : first.sh_size;
  const auto name_table =
      load_at<Elf64_Shdr>(table, header.e_shstrndx != SHN_XINDEX ? header.e_shstrndx : first.sh_link);
  const std::string_view names = slice(file, name_table.sh_offset, name_table.sh_size);
  const std::uint64_t present = std::min(count, table.size() / sizeof(Elf64_Shdr));

  Sections all;
  all.sections_.reserve(present);
  for (std::uint32_t index = 0; index < present; ++index) {
    const auto entry = load_at<Elf64_Shdr>(table, index);
    const std::string_view bytes = index == 0 ? "" : slice(file, entry.sh_offset, entry.sh_size);
    all.sections_.push_back(
        {index, entry.sh_type, entry.sh_link, entry.sh_info, entry.sh_addr, entry.sh_entsize, bytes});
    if (index != 0 && bytes.size() < entry.sh_size)
      all.damage_ = "the dump is cut off or damaged: some sections lie past its end";
    if (entry.sh_type == SHT_STRTAB && text_at(slice(names, entry.sh_name, 8), 0) == ".strtab")
      all.strings_ = bytes;
  }
  if (present == 0 || present < count)
    all.damage_ = "the dump is cut off after " + words::counted(file.size(), "byte");
  if (std::ranges::find(all.sections_, CUDBG_SHT_SM_TABLE, &Section::type) == all.sections_.end()) {
    if (all.damage_.empty()) all.damage_ = "the dump is damaged: it has no table of SMs";
    all.sections_ = salvage_sections(file);
  }

  all.by_parent_.resize(all.sections_.size());
  std::iota(all.by_parent_.begin(), all.by_parent_.end(), 0);
  std::ranges::stable_sort(all.by_parent_, {},
                           [&](std::uint32_t index) { return key_of(all.sections_[index]); });
  return all;
}

std::vector<const Section*> Sections::of_type(std::uint32_t type) const {
  std::vector<const Section*> found;
  for (const Section& section : sections_) {
    if (section.type == type) found.push_back(&section);
  }
  return found;
}

const Section& Sections::child(const Section& parent, std::size_t row, std::uint32_t type) const {
  const auto wanted = std::tuple(type, parent.index, static_cast<std::uint32_t>(row));
  const auto key = [&](std::uint32_t index) { return key_of(sections_[index]); };
  const auto found = std::ranges::lower_bound(by_parent_, wanted, {}, key);
  return parent.index != 0 && found != by_parent_.end() && key(*found) == wanted ? sections_[*found] : kNone;
}

const Section& Sections::parent(const Section& section) const {
  return section.parent < sections_.size() ? sections_[section.parent] : kNone;
}

}  // namespace gpudiag::dump
