#include "read/flight/pickle.h"

#include <fmt/format.h>

#include <unordered_map>

#include "base/bytes.h"

namespace gpudiag {
namespace {

constexpr std::size_t kMostPickledObjects = std::size_t{1} << 22U;

class Unpickler {
 public:
  explicit Unpickler(std::string_view bytes) : rest_(bytes) {}

  Result<DataTree> run() {
    while (problem_.empty()) {
      const auto opcode = load<std::uint8_t>(take(1));
      if (!problem_.empty()) break;
      if (opcode == '.' && stack_.size() == 1) {
        tree_.root = stack_[0];
        return std::move(tree_);
      }
      if (!push_value(opcode) && !build_container(opcode) && !use_memo(opcode))
        problem_ = fmt::format("it holds more than data (opcode {:#04x}), or is damaged", opcode);
      if (std::max({tree_.objects.size(), stack_.size(), marks_.size(), memo_.size()}) > kMostPickledObjects)
        problem_ = "it has more than 4 million objects";
    }
    return Error{problem_};
  }

 private:
  using Kind = DataTree::Object::Kind;

  // Each of these three returns whether the opcode is one of its own.
  bool push_value(std::uint8_t opcode) {
    switch (opcode) {
      case 0x80:  // PROTO
        take(1);
        return true;
      case 0x95:  // FRAME
        take(8);
        return true;
      case 'N':
        return push({});
      case 'G':  // A float.
        take(8);
        return push({});
      case 0x88:  // True, and then False.
      case 0x89:
        return push({Kind::number, opcode == 0x88 ? 1 : 0});
      case 'K':
        return push({Kind::number, load<std::uint8_t>(take(1))});
      case 'M':
        return push({Kind::number, load<std::uint16_t>(take(2))});
      case 'J':
        return push({Kind::number, load<std::int32_t>(take(4))});
      case 0x8a:
        return push_long(take(load<std::uint8_t>(take(1))));
      case 0x8c:  // Texts and bytes, with a short length,
      case 'C':
        return push({.kind = Kind::text, .text = take(load<std::uint8_t>(take(1)))});
      case 'X':  // and with a long one.
      case 'B':
        return push({.kind = Kind::text, .text = take(load<std::uint32_t>(take(4)))});
      default:
        return false;
    }
  }

  bool build_container(std::uint8_t opcode) {
    switch (opcode) {
      case '(':
        marks_.push_back(stack_.size());
        return true;
      case '}':
        return push({Kind::dictionary});
      case ']':
      case ')':
        return push({Kind::list});
      case 't':
        return push({.kind = Kind::list, .items = pop_to_mark()});
      case 0x85:  // Tuples of one, two and three.
      case 0x86:
      case 0x87:
        return push({.kind = Kind::list, .items = pop(opcode - 0x84U)});
      case 'a':
        return extend(Kind::list, pop(1));
      case 'e':
        return extend(Kind::list, pop_to_mark());
      case 's':
        return extend(Kind::dictionary, pop(2));
      case 'u':
        return extend(Kind::dictionary, pop_to_mark());
      default:
        return false;
    }
  }

  bool use_memo(std::uint8_t opcode) {
    const bool is_short = opcode == 'q' || opcode == 'h';
    if (!is_short && opcode != 'r' && opcode != 'j' && opcode != 0x94) return false;
    const std::size_t key = opcode == 0x94 ? memo_.size() : load<std::uint32_t>(take(is_short ? 1 : 4));
    if (!problem_.empty()) return true;
    if (opcode == 'h' || opcode == 'j') {
      const auto known = memo_.find(key);
      if (known != memo_.end()) stack_.push_back(known->second);
      return known != memo_.end();
    }
    if (!stack_.empty()) memo_[key] = stack_.back();
    return !stack_.empty();
  }

  std::string_view take(std::size_t count) {
    if (count > rest_.size()) problem_ = "it is cut off";
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool push(DataTree::Object object) {
    stack_.push_back(tree_.add(std::move(object)));
    return true;
  }

  // In two's complement, the lowest byte first.
  bool push_long(std::string_view bytes) {
    if (bytes.size() > sizeof(std::int64_t)) return push({});
    const std::size_t unused_bits = bytes.empty() ? 0 : 64 - 8 * bytes.size();
    return push(
        {Kind::number, static_cast<std::int64_t>(load<std::uint64_t>(bytes) << unused_bits) >> unused_bits});
  }

  std::vector<std::uint32_t> pop(std::size_t count) {
    if (count > stack_.size()) {
      problem_ = "it is damaged";
      return {};
    }
    std::vector<std::uint32_t> items(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  std::vector<std::uint32_t> pop_to_mark() {
    if (marks_.empty()) return pop(SIZE_MAX);
    const std::size_t mark = marks_.back();
    marks_.pop_back();
    return pop(stack_.size() - mark);
  }

  bool extend(Kind kind, const std::vector<std::uint32_t>& items) {
    if (stack_.empty() || tree_.objects[stack_.back()].kind != kind) return false;
    std::vector<std::uint32_t>& all = tree_.objects[stack_.back()].items;
    all.insert(all.end(), items.begin(), items.end());
    return true;
  }

  std::string_view rest_;
  DataTree tree_;
  std::vector<std::uint32_t> stack_;
  std::vector<std::size_t> marks_;
  std::unordered_map<std::size_t, std::uint32_t> memo_;
  std::string problem_;
};

}  // namespace

Result<DataTree> read_pickle(std::string_view bytes) { return Unpickler(bytes).run(); }

}  // namespace gpudiag
