#include "read/dump/device_variables.h"

#include <elf.h>
#include <zstd.h>

#include <algorithm>

#include "base/bytes.h"
#include "contract/fat_binary.h"

namespace gpudiag::dump {
namespace {

constexpr std::uint64_t kLargestCubin = std::uint64_t{1} << 30U;
constexpr std::uint64_t kSmallestTable = 256;

std::string unpacked(const fat_binary::Entry& entry, std::string_view body) {
  if ((entry.flags & fat_binary::kZstd) == 0) return std::string(body);
  const std::string_view packed = slice(body, 0, entry.packed_bytes);
  std::string cubin(std::min(entry.unpacked_bytes, kLargestCubin), '\0');
  const std::size_t count = ZSTD_decompress(cubin.data(), cubin.size(), packed.data(), packed.size());
  return count == cubin.size() ? cubin : std::string();
}

// All of them have the same variables.
std::string first_cubin(std::string_view image) {
  const auto header = load<fat_binary::Header>(image);
  if (header.magic != fat_binary::kMagic) return std::string(image);
  for (std::string_view rest = slice(image, header.header_bytes); !rest.empty();) {
    const auto entry = load<fat_binary::Entry>(rest);
    if (entry.header_bytes < sizeof entry) break;
    rest = slice(rest, entry.header_bytes);
    if (entry.kind == fat_binary::kCubin && (entry.flags & fat_binary::kLz4) == 0)
      return unpacked(entry, slice(rest, 0, entry.body_bytes));
    rest = slice(rest, entry.body_bytes);
  }
  return {};
}

// Such as a format's text, and the empty objects of libcu++ and Thrust.
bool is_the_compilers(std::string_view name, std::uint64_t bytes) {
  return name.empty() || name.starts_with('$') || name.starts_with("__unnamed") ||
         (name.starts_with("_ZN") && bytes == 1);
}

}  // namespace

std::optional<std::vector<DeviceVariable>> device_variables(std::string_view image) {
  const std::string cubin = first_cubin(image);
  const bool is_plain_ptx = !cubin.empty() && cubin.find(".global .") == std::string::npos;
  if (!cubin.starts_with(ELFMAG))
    return is_plain_ptx ? std::optional(std::vector<DeviceVariable>()) : std::nullopt;
  const auto header = load<Elf64_Ehdr>(cubin);
  const auto section = [&](std::size_t index) {
    return load_at<Elf64_Shdr>(slice(cubin, header.e_shoff), index);
  };
  const auto contents = [&](const Elf64_Shdr& part) { return slice(cubin, part.sh_offset, part.sh_size); };
  const auto text = [&](std::size_t table, std::size_t offset) {
    const std::string_view rest = slice(contents(section(table)), offset);
    return rest.substr(0, rest.find('\0'));
  };

  std::size_t table = 0;
  while (table < header.e_shnum && section(table).sh_type != SHT_SYMTAB) ++table;
  const std::string_view symbols = table < header.e_shnum ? contents(section(table)) : "";
  std::vector<DeviceVariable> found;
  for (std::size_t i = 0; i < symbols.size() / sizeof(Elf64_Sym); ++i) {
    const auto symbol = load_at<Elf64_Sym>(symbols, i);
    if (ELF64_ST_TYPE(symbol.st_info) == STT_SECTION || symbol.st_size == 0) continue;
    const std::string_view place = text(header.e_shstrndx, section(symbol.st_shndx).sh_name);
    const std::string_view name = text(section(table).sh_link, symbol.st_name);
    if (place.starts_with(".nv.global") && !is_the_compilers(name, symbol.st_size))
      found.push_back({std::string(name), place.ends_with(".init") && symbol.st_size >= kSmallestTable});
  }
  return found;
}

}  // namespace gpudiag::dump
