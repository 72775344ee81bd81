#include "read/dump/line_table.h"

#include <dwarf.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "base/bytes.h"

namespace gpudiag::dump {
namespace {

constexpr std::size_t kLongestText = 4096;
constexpr std::size_t kLongestChain = 128;

// Reads zeros past the end.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }

  std::string_view take(std::uint64_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  template <typename Number>
  Number fixed() {
    return load<Number>(take(sizeof(Number)));
  }

  std::string_view text() {
    const std::string_view taken = take(rest_.find('\0'));
    take(1);
    return taken.substr(0, kLongestText);
  }

  std::uint64_t leb128(bool is_signed = false) {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64;) {
      const auto byte = fixed<std::uint8_t>();
      value |= std::uint64_t{byte & 0x7fU} << shift;
      shift += 7;
      if ((byte & 0x80U) != 0) continue;
      return is_signed && (byte & 0x40U) != 0 && shift < 64 ? value | ~std::uint64_t{0} << shift : value;
    }
    return value;
  }

 private:
  std::string_view rest_;
};

struct Row {
  std::uint64_t address = 0;
  std::uint64_t file = 1;
  std::uint64_t line = 1;
  std::uint64_t caller = 0;    // The row of the call that was inlined, counted from 1 in this sequence.
  std::uint64_t function = 0;  // Where the inlined function's name is among the strings.
};

// One unit of the section: a header and a program that yields rows.
class LineProgram {
 public:
  explicit LineProgram(std::string_view unit) : program_(unit) {
    const auto version = program_.fixed<std::uint16_t>();
    Cursor header(program_.take(program_.fixed<std::uint32_t>()));
    step_ = header.fixed<std::uint8_t>();
    header.take(version >= 4 ? 2 : 1);
    line_base_ = static_cast<std::uint64_t>(std::int64_t{header.fixed<std::int8_t>()});
    line_range_ = header.fixed<std::uint8_t>();
    first_special_ = header.fixed<std::uint8_t>();
    if (version < 2 || version > 4 || line_range_ == 0 || first_special_ == 0) program_ = Cursor("");
    operand_counts_ = header.take(first_special_ - 1);

    std::vector<std::string_view> folders = {""};
    for (std::string_view folder = header.text(); !folder.empty(); folder = header.text())
      folders.push_back(folder);
    for (std::string_view name = header.text(); !name.empty(); name = header.text()) {
      const std::uint64_t folder = header.leb128();
      files_.emplace_back(folder < folders.size() ? folders[folder] : "", name);
      header.leb128();  // Its time and its size.
      header.leb128();
    }
    names_start_ = header.fixed<std::uint32_t>();  // NVIDIA's, and absent when nothing is inlined.
  }

  Stack look_up(std::uint64_t address, std::string_view strings) {
    while (!program_.done()) {
      if (!run_instruction()) continue;
      // Of several rows at one address, the last is the innermost.
      const auto row = std::ranges::find_if(rows_.rbegin(), rows_.rend(),
                                            [&](const Row& r) { return r.address <= address; });
      if (row != rows_.rend() && address < state_.address)
        return chain(static_cast<std::size_t>(rows_.rend() - row), strings);
      rows_.clear();
      state_ = {};
    }
    return {};
  }

 private:
  // Returns whether a sequence has ended.
  bool run_instruction() {
    const unsigned opcode = program_.fixed<std::uint8_t>();
    if (opcode >= first_special_) {
      state_.address += (opcode - first_special_) / line_range_ * step_;
      state_.line += line_base_ + (opcode - first_special_) % line_range_;
      rows_.push_back(state_);
      return false;
    }
    switch (opcode) {
      case 0:
        return run_extended(Cursor(program_.take(program_.leb128())));
      case DW_LNS_copy:
        rows_.push_back(state_);
        break;
      case DW_LNS_advance_pc:
        state_.address += program_.leb128() * step_;
        break;
      case DW_LNS_advance_line:
        state_.line += program_.leb128(true);
        break;
      case DW_LNS_set_file:
        state_.file = program_.leb128();
        break;
      case DW_LNS_const_add_pc:
        state_.address += (255 - first_special_) / line_range_ * step_;
        break;
      case DW_LNS_fixed_advance_pc:
        state_.address += program_.fixed<std::uint16_t>();
        break;
      default:
        for (unsigned left = load_at<std::uint8_t>(operand_counts_, opcode - 1); left > 0; --left)
          program_.leb128();
    }
    return false;
  }

  bool run_extended(Cursor instruction) {
    const auto opcode = instruction.fixed<std::uint8_t>();
    if (opcode == DW_LNE_set_address) state_.address = instruction.fixed<std::uint64_t>();
    if (opcode == DW_LNE_NVIDIA_inlined_call) state_.caller = instruction.leb128();
    if (opcode == DW_LNE_NVIDIA_inlined_call || opcode == DW_LNE_NVIDIA_set_function_name) {
      state_.function = instruction.leb128();
    }
    return opcode == DW_LNE_end_sequence;
  }

  [[nodiscard]] Stack chain(std::size_t number, std::string_view strings) const {
    Stack stack;
    while (stack.size() < kLongestChain) {
      const Row& row = rows_[number - 1];
      SourceFrame& frame = stack.emplace_back();
      if (row.file - 1 < files_.size() && row.line != 0 && row.line <= UINT32_MAX) {
        const auto& [folder, name] = files_[row.file - 1];
        frame.file = (std::filesystem::path(folder) / name).lexically_normal();
        frame.line = static_cast<std::uint32_t>(row.line);
      }
      if (row.caller == 0 || row.caller >= number) break;
      frame.function = text_at(slice(strings, names_start_ + row.function, kLongestText), 0);
      number = row.caller;
    }
    return stack;
  }

  Cursor program_;
  std::uint64_t step_ = 0;
  std::uint64_t line_base_ = 0;
  unsigned line_range_ = 0;
  unsigned first_special_ = 0;
  std::string_view operand_counts_;
  std::vector<std::pair<std::string_view, std::string_view>> files_;
  std::uint64_t names_start_ = 0;
  Row state_;
  std::vector<Row> rows_;  // Of the current sequence.
};

}  // namespace

Stack look_up_line(std::string_view lines, std::string_view strings, std::uint64_t address) {
  for (Cursor units(lines); !units.done();) {
    Stack stack = LineProgram(units.take(units.fixed<std::uint32_t>())).look_up(address, strings);
    if (!stack.empty()) return stack;
  }
  return {};
}

}  // namespace gpudiag::dump
