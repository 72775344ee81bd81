#include "read/dump/cubin.h"

#include <gelf.h>

#include <algorithm>
#include <map>

#include "base/bytes.h"
#include "read/dump/line_table.h"
#include "read/symbols/inline_chain.h"
#include "read/symbols/signature.h"

namespace gpudiag::dump {
namespace {

constexpr unsigned kKernelSymbol = 0x10;  // In st_other.
constexpr std::size_t kLongestName = std::size_t{16} << 10U;

// An entry of a .nv.info section. With the format kSized, `value` bytes follow it.
struct Attribute {
  std::uint8_t format;
  std::uint8_t kind;
  std::uint16_t value;
};
constexpr std::uint8_t kSized = 4;
constexpr std::uint8_t kParameter = 0x17;
constexpr std::uint8_t kLargeParameter = 0x45;  // For kernels with more than 4 KiB of arguments.

struct Parameter {
  std::uint32_t symbol;
  std::uint16_t ordinal;
  std::uint16_t offset;
  std::uint32_t size_and_flags;
};

Elf* open_image(std::string_view image) {
  elf_version(EV_CURRENT);
  const auto header = load<Elf64_Ehdr>(image);
  // libelf writes to an image only to swap its bytes, and this one is read-only.
  if (header.e_ident[EI_DATA] != ELFDATA2LSB || header.e_ident[EI_CLASS] != ELFCLASS64) return nullptr;
  return elf_memory(const_cast<char*>(image.data()), image.size());
}

GElf_Shdr header_of(Elf_Scn* section) {
  GElf_Shdr header{};
  return gelf_getshdr(section, &header) != nullptr ? header : GElf_Shdr{};
}

std::string_view contents(std::string_view image, const GElf_Shdr& section) {
  return slice(image, section.sh_offset, section.sh_size);
}

// A kernel's own copy of a function is named $KERNEL$FUNCTION, and a specialised one FUNCTION$N.
std::string readable_name(std::string_view symbol) {
  if (const std::size_t inner = symbol.find("$_Z");
      symbol.starts_with('$') && inner != std::string_view::npos) {
    symbol.remove_prefix(symbol.rfind("$_Z") + 1);
  }
  if (symbol.starts_with("_Z")) symbol = symbol.substr(0, symbol.find('$'));
  const std::string name = bare_name(demangle(std::string(symbol)));
  // nvcc puts static functions into a namespace that it makes up.
  const std::size_t scope = name.starts_with("_INTERNAL_") ? name.find("::") : std::string::npos;
  return scope == std::string::npos ? name : name.substr(scope + 2);
}

}  // namespace

Cubin::Cubin(std::string_view image) : image_(image), elf_(open_image(image), elf_end) {
  const auto header = load<Elf64_Ehdr>(image);
  constexpr int kMovedFlags = 8;  // The version of the ABI that CUDA 13 brought.
  architecture_ =
      static_cast<int>((header.e_flags >> (header.e_ident[EI_ABIVERSION] >= kMovedFlags ? 8U : 0U)) & 0xffU);
}

std::vector<Function> Cubin::functions() const {
  Elf_Scn* table = nullptr;
  while ((table = elf_nextscn(elf_.get(), table)) != nullptr && header_of(table).sh_type != SHT_SYMTAB) {
  }
  const std::string_view symbols = contents(image_, header_of(table));
  const std::string_view names =
      contents(image_, header_of(elf_getscn(elf_.get(), header_of(table).sh_link)));

  std::vector<Function> found;
  for (std::size_t i = 0; i < symbols.size() / sizeof(Elf64_Sym); ++i) {
    const auto symbol = load_at<Elf64_Sym>(symbols, i);
    if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
    const GElf_Shdr text = header_of(elf_getscn(elf_.get(), symbol.st_shndx));
    const std::string_view code =
        slice(contents(image_, text), symbol.st_value - text.sh_addr, symbol.st_size);
    if (text.sh_addr == 0 || code.empty()) continue;  // Lazy loading never reached it.
    found.push_back({text_at(slice(names, symbol.st_name, kLongestName), 0), symbol.st_value, code,
                     (symbol.st_other & kKernelSymbol) != 0});
  }
  return found;
}

std::string_view Cubin::section(std::string_view name) const {
  std::size_t names = 0;
  elf_getshdrstrndx(elf_.get(), &names);
  const std::string_view texts = contents(image_, header_of(elf_getscn(elf_.get(), names)));
  for (Elf_Scn* each = nullptr; (each = elf_nextscn(elf_.get(), each)) != nullptr;) {
    const GElf_Shdr header = header_of(each);
    if (text_at(slice(texts, header.sh_name, name.size() + 1), 0) == name) return contents(image_, header);
  }
  return {};
}

std::vector<std::pair<std::uint32_t, std::uint32_t>> Cubin::parameters(std::string_view kernel) const {
  std::map<std::size_t, std::pair<std::uint32_t, std::uint32_t>> by_ordinal;
  for (std::string_view rest = section(".nv.info." + std::string(kernel)); !rest.empty();) {
    const auto attribute = load<Attribute>(rest);
    const std::string_view value =
        slice(rest, sizeof attribute, attribute.format == kSized ? attribute.value : 0);
    rest = slice(rest, sizeof attribute + value.size());
    if (attribute.kind != kParameter && attribute.kind != kLargeParameter) continue;
    const auto parameter = load<Parameter>(value);
    by_ordinal[parameter.ordinal] = {parameter.offset, attribute.kind == kParameter
                                                           ? parameter.size_and_flags >> 18U
                                                           : parameter.size_and_flags & 0xffffU};
  }
  std::vector<std::pair<std::uint32_t, std::uint32_t>> ordered;
  for (const auto& [ordinal, place] : by_ordinal) {
    const std::uint32_t end = ordered.empty() ? 0 : ordered.back().first + ordered.back().second;
    if (ordinal != ordered.size() || place.first < end || place.second == 0) return {};
    ordered.push_back(place);
  }
  return ordered;
}

Stack Cubin::source(std::uint64_t address, const Function& function) const {
  Stack stack = look_up_line(section(".debug_line"), section(".debug_str"), address);
  if (stack.empty()) stack.emplace_back();
  for (SourceFrame& frame : stack) frame.function = readable_name(frame.function);

  // `-G` describes inlining in the debug information instead of the line table.
  if (stack.size() == 1 && stack[0].line && !section(".debug_info").empty()) {
    const std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf(dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr),
                                                        dwarf_end);
    Dwarf_Die unit{};
    for (Dwarf_CU* next = nullptr;
         stack.size() == 1 && dwarf &&
         dwarf_get_units(dwarf.get(), next, &next, nullptr, nullptr, &unit, nullptr) == 0;) {
      stack = inline_chain(unit, address, stack[0]);
    }
  }
  stack.back().function = readable_name(function.name);
  std::erase(stack, SourceFrame());
  return stack;
}

Cubins::Cubins(const std::vector<std::string_view>& images) {
  cubins_.reserve(images.size());
  for (const std::string_view image : images) {
    for (const Function& function : cubins_.emplace_back(image).functions())
      entries_.push_back({function, cubins_.size() - 1, 0});
  }
  std::ranges::sort(entries_, {}, [](const Entry& entry) {
    return std::pair(entry.function.address, ~entry.function.code.size());
  });
  for (std::size_t i = 0, outer = 0; i < entries_.size(); ++i) {
    const Function& holder = entries_[outer].function;
    if (entries_[i].function.address - holder.address >= holder.code.size()) outer = i;
    entries_[i].outer = outer;
  }
}

std::optional<CodePlace> Cubins::find(std::uint64_t address) const {
  const auto after = std::ranges::upper_bound(entries_, address, {},
                                              [](const Entry& entry) { return entry.function.address; });
  if (after == entries_.begin()) return std::nullopt;
  const Entry& outer = entries_[std::prev(after)->outer];
  for (const Entry* entry : {&*std::prev(after), &outer}) {
    if (address - entry->function.address >= entry->function.code.size()) continue;
    return CodePlace{&cubins_[entry->cubin], &entry->function,
                     outer.function.is_kernel ? &outer.function : nullptr};
  }
  return std::nullopt;
}

}  // namespace gpudiag::dump
