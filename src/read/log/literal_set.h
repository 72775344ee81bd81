// Finds many fixed texts at once, in any case, at gigabytes a second. Threads may share one.
//
// Vectorscan does this too, but its only build on conda-forge dies on a processor without AVX-512.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gpudiag {

class LiteralSet {
 public:
  struct Hit {
    std::size_t literal;  // Its place among those given.
    std::size_t end;
  };

  // None may be empty.
  explicit LiteralSet(std::span<const std::string_view> literals);

  // Replaces `hits`, which come in the order of their ends.
  void find_all(std::string_view text, std::vector<Hit>& hits) const;
  [[nodiscard]] bool occurs_in(std::string_view text) const;

 private:
  void admit(std::string_view literal, unsigned group);
  void confirm(std::string_view text, std::size_t start, std::uint64_t hopes, std::vector<Hit>& hits) const;

  std::vector<std::string> literals_;  // In lower case.
  // For each pair of letters. Bit G of byte K is set if no literal of group G can end K letters after the
  // first of the pair.
  std::vector<std::uint64_t> ruled_out_;
  std::vector<std::vector<std::size_t>> by_group_and_last_letter_;
};

}  // namespace gpudiag
