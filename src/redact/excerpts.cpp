#include "redact/excerpts.h"

#include <fmt/format.h>

#include <deque>

#include "read/log/line_finder.h"

namespace gpudiag {
namespace {

constexpr std::uint64_t kHead = 30;
constexpr std::uint64_t kTail = 50;
constexpr std::uint64_t kAround = 25;
constexpr std::size_t kLongestLine = 4000;

class Excerpt {
 public:
  explicit Excerpt(const std::set<std::uint64_t>& wanted) : wanted_(wanted) {}

  void feed(std::string_view bytes) {
    for (std::size_t end = 0; !bytes.empty(); bytes.remove_prefix(std::min(end, bytes.size() - 1) + 1)) {
      end = bytes.find('\n');
      line_.append(bytes.substr(0, std::min(end, kLongestLine + 1 - line_.size())));
      if (end != std::string_view::npos) end_line();
    }
  }

  std::string finish() {
    if (!line_.empty()) end_line();
    std::uint64_t number = number_ - tail_.size();
    for (std::string& line : tail_) keep(++number, std::move(line));
    return std::move(text_);
  }

 private:
  void end_line() {
    const auto near = wanted_.lower_bound(std::max(++number_, kAround) - kAround);
    if (number_ <= kHead || (near != wanted_.end() && *near <= number_ + kAround)) {
      keep(number_, line_);
      tail_.clear();
    } else {
      if (tail_.size() == kTail) tail_.pop_front();
      tail_.push_back(line_);
    }
    line_.clear();
  }

  void keep(std::uint64_t number, std::string line) {
    if (number != kept_ + 1) text_ += fmt::format("[lines {} to {} are left out]\n", kept_ + 1, number - 1);
    kept_ = number;
    // At a blank, since half a secret could no longer be recognised.
    if (line.size() > kLongestLine) line = line.substr(0, line.rfind(' ') + 1) + "[cut]";
    std::string room;
    text_.append(without_escapes(line, room)).append("\n");
  }

  const std::set<std::uint64_t>& wanted_;
  std::string text_;
  std::string line_;
  std::deque<std::string> tail_;
  std::uint64_t number_ = 0;
  std::uint64_t kept_ = 0;
};

}  // namespace

std::string excerpt_of(InputStream& log, const std::set<std::uint64_t>& lines) {
  Excerpt excerpt(lines);
  for (; !log.block().empty(); log.advance()) excerpt.feed(log.block());
  return excerpt.finish();
}

}  // namespace gpudiag
