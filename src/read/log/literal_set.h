// Finds many fixed texts at once, in any case, at the speed of memory. Threads may share one.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

struct hs_database;
struct hs_scratch;

namespace gpudiag {

class LiteralSet {
 public:
  struct Hit {
    std::size_t literal;  // Its place among those given.
    std::size_t end;
  };

  explicit LiteralSet(std::span<const std::string_view> literals);

  // Replaces `hits`, which come in the order of their ends.
  void find_all(std::string_view text, std::vector<Hit>& hits) const;
  [[nodiscard]] bool occurs_in(std::string_view text) const;

 private:
  [[nodiscard]] hs_scratch* own_scratch() const;

  std::shared_ptr<hs_database> database_;
};

}  // namespace gpudiag
