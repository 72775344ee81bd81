#include "read/dump/salvage.h"

#include <cudacoredump.h>
#include <elf.h>

#include <algorithm>
#include <cstring>

#include "read/dump/cubin.h"

namespace gpudiag::dump {
namespace {

// The sizes that rows have had, the newest first.
constexpr std::array<std::size_t, 3> kGridRowBytes = {sizeof(CudbgGridTableEntry),
                                                      offsetof(CudbgGridTableEntry, preferredClusterDimX),
                                                      offsetof(CudbgGridTableEntry, clusterDimX)};
constexpr std::array<std::size_t, 2> kSmRowBytes = {sizeof(CudbgSmTableEntry),
                                                    offsetof(CudbgSmTableEntry, exceptionString)};
constexpr std::size_t kLeastSms = 8;             // Fewer rows that count up could be anything.
constexpr std::size_t kSmSearchBytes = 1 << 20;  // The grids' arguments and constant banks lie before them.

// The length of the cubin at the start of `bytes`, or 0 if no whole one is there.
std::size_t cubin_length(std::string_view bytes) {
  const auto header = load<Elf64_Ehdr>(bytes);
  if (header.e_machine != EM_CUDA || header.e_type == ET_CORE) return 0;
  if (header.e_shoff > bytes.size() || header.e_phoff > bytes.size()) return 0;
  const std::size_t length = std::max(header.e_shoff + std::size_t{header.e_shnum} * header.e_shentsize,
                                      header.e_phoff + std::size_t{header.e_phnum} * header.e_phentsize);
  return length >= sizeof header && length <= bytes.size() ? length : 0;
}

class Salvage {
 public:
  explicit Salvage(std::string_view file) {
    sections_.resize(1);
    const std::string_view rest = take_cubins(file.substr(1));
    take_sms(take_grids(rest));
  }

  std::vector<Section> sections() && { return std::move(sections_); }

 private:
  void add(Section section) {
    section.index = static_cast<std::uint32_t>(sections_.size());
    sections_.push_back(section);
  }

  // Each step returns what follows the part that it took.
  std::string_view take_cubins(std::string_view rest) {
    std::string_view after;
    while (const void* magic = memmem(rest.data(), rest.size(), ELFMAG, SELFMAG)) {
      rest.remove_prefix(static_cast<std::size_t>(static_cast<const char*>(magic) - rest.data()));
      const std::size_t length = cubin_length(rest);
      if (length != 0) {
        add({.type = CUDBG_SHT_RELF_IMG, .bytes = rest.substr(0, length)});
        images_.push_back(rest.substr(0, length));
        after = rest.substr(length);
      }
      rest.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return after;
  }

  std::string_view take_grids(std::string_view rest) {
    Cubins cubins(images_);
    const auto is_grid = [&](std::size_t offset) {
      if (offset + kGridRowBytes.back() > rest.size()) return false;
      const auto grid = load<CudbgGridTableEntry>(rest.substr(offset));
      const std::optional<CodePlace> entry = cubins.find(grid.functionEntry);
      return entry && entry->kernel != nullptr && entry->kernel->address == grid.functionEntry &&
             grid.blockDimX != 0;
    };
    if (!is_grid(0)) return rest;

    const auto* repeating = std::ranges::find_if(kGridRowBytes, is_grid);
    const std::size_t row_bytes = repeating != kGridRowBytes.end() ? *repeating : kGridRowBytes.back();
    std::size_t length = row_bytes;
    while (is_grid(length)) length += row_bytes;
    add({.type = CUDBG_SHT_GRID_TABLE, .row_bytes = row_bytes, .bytes = rest.substr(0, length)});
    return slice(rest, length);
  }

  // Its rows number the SMs from 0.
  void take_sms(std::string_view rest) {
    for (std::size_t start = 0; start < std::min(rest.size(), kSmSearchBytes); ++start) {
      for (const std::size_t row_bytes : kSmRowBytes) {
        std::size_t rows = 0;
        while (start + (rows + 1) * row_bytes <= rest.size() &&
               load<std::uint64_t>(rest.substr(start + rows * row_bytes)) == rows) {
          ++rows;
        }
        if (rows < kLeastSms) continue;
        add({.type = CUDBG_SHT_SM_TABLE,
             .row_bytes = row_bytes,
             .bytes = rest.substr(start, rows * row_bytes)});
        return;
      }
    }
  }

  std::vector<Section> sections_;
  std::vector<std::string_view> images_;
};

}  // namespace

std::vector<Section> salvage_sections(std::string_view file) { return Salvage(file).sections(); }

}  // namespace gpudiag::dump
