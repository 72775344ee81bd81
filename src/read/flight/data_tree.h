// Lists, dictionaries, texts and whole numbers. A pickle may put one object in many places, or in itself, so
// they are linked and never copied.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace gpudiag {

struct DataTree {
  struct Object {
    enum class Kind : std::uint8_t { other, number, text, list, dictionary };

    Kind kind = Kind::other;
    std::int64_t number = 0;
    std::string_view text;             // It points into what was read.
    std::vector<std::uint32_t> items;  // A dictionary's are its keys and values in turn.
  };

  std::vector<Object> objects = {{}};  // The first stands for whatever is missing.
  std::uint32_t root = 0;

  std::uint32_t add(Object object) {
    objects.push_back(std::move(object));
    return static_cast<std::uint32_t>(objects.size() - 1);
  }
};

// One object of a tree. Asking it for what it does not have gives nothing.
class Data {
 public:
  using Kind = DataTree::Object::Kind;

  explicit Data(const DataTree& tree) : Data(tree, tree.root) {}

  [[nodiscard]] Kind kind() const { return object().kind; }
  [[nodiscard]] std::string_view text() const { return object().text; }
  [[nodiscard]] std::optional<std::int64_t> number() const {
    return kind() == Kind::number ? std::optional(object().number) : std::nullopt;
  }

  // Of a list, or of a dictionary's keys and values.
  [[nodiscard]] std::size_t size() const { return object().items.size(); }
  [[nodiscard]] Data at(std::size_t index) const {
    return {*tree_, index < size() ? object().items[index] : 0};
  }

  // For a dictionary that has a few known keys.
  Data operator[](std::string_view key) const {
    constexpr std::size_t kMostKeys = 64;
    for (std::size_t i = 0; kind() == Kind::dictionary && i < size() && i < 2 * kMostKeys; i += 2) {
      if (at(i).text() == key) return at(i + 1);
    }
    return {*tree_, 0};
  }

 private:
  Data(const DataTree& tree, std::uint32_t index) : tree_(&tree), index_(index) {}
  [[nodiscard]] const DataTree::Object& object() const { return tree_->objects[index_]; }

  const DataTree* tree_;
  std::uint32_t index_;
};

}  // namespace gpudiag
