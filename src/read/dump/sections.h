// The sections of a GPU core dump: a tree of tables, in which each section belongs to one row of another.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "gpudiag/result.h"

namespace gpudiag::dump {

struct Section {
  std::uint32_t index = 0;
  std::uint32_t type = 0;
  std::uint32_t parent = 0;  // The index of a section,
  std::uint32_t row = 0;     // and the row there.
  std::uint64_t address = 0;
  std::uint64_t row_bytes = 0;
  std::string_view bytes;

  // Rows grow with the driver. Fields that a row lacks are 0, which the format uses for "none".
  [[nodiscard]] std::size_t rows() const {
    return row_bytes < sizeof(std::uint64_t) ? 0 : bytes.size() / row_bytes;
  }
  template <typename Row>
  [[nodiscard]] Row at(std::size_t number) const {
    return number < rows() ? load<Row>(bytes.substr(number * row_bytes, row_bytes)) : Row{};
  }
};

class Sections {
 public:
  // An error names what the file is, when it is no GPU core dump.
  static Result<Sections> read(std::string_view file);

  [[nodiscard]] std::vector<const Section*> of_type(std::uint32_t type) const;

  // These give an empty section where there is none.
  [[nodiscard]] const Section& child(const Section& parent, std::size_t row, std::uint32_t type) const;
  [[nodiscard]] const Section& parent(const Section& section) const;

  [[nodiscard]] std::string_view text(std::uint64_t offset) const {
    return text_at(strings_, offset).substr(0, 256);
  }

  // Empty when the dump is whole.
  [[nodiscard]] const std::string& damage() const { return damage_; }

 private:
  std::vector<Section> sections_;         // By index.
  std::vector<std::uint32_t> by_parent_;  // Indices, ordered by type, parent and row.
  std::string_view strings_;
  std::string damage_;
};

// Says what `start`, the first bytes of a file, are when they are not those of a GPU core dump.
Result<> check_dump_header(std::string_view start);

}  // namespace gpudiag::dump
