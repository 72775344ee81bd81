#include "read/log/line_finder.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/files.h"
#include "base/pattern.h"
#include "read/log/triggers.h"

namespace gpudiag {
namespace {

constexpr std::size_t kReach = 4096;  // From a trigger, each way.
constexpr std::size_t kLongestKept = 16 * kReach;
constexpr std::string_view kLineEnds("\n\r\0", 3);
constexpr auto kNone = std::string_view::npos;

// The length of the escape sequence that `text` begins with.
std::size_t escape_length(std::string_view text) {
  if (text.starts_with("\x1b(")) return std::min<std::size_t>(3, text.size());
  if (!text.starts_with("\x1b[")) return 1;
  const std::size_t last = std::min(text.find_first_not_of("0123456789;:?", 2), text.size());
  return last < text.size() && text[last] >= '@' && text[last] <= '~' ? last + 1 : last;
}

// The line that holds `place`, as far as it is within reach.
std::string_view line_around(std::string_view text, std::size_t place) {
  std::string_view before = text.substr(0, place).substr(place - std::min(place, kReach));
  std::string_view after = text.substr(place, kReach);
  for (const char end : kLineEnds) {
    if (const void* found = memrchr(before.data(), end, before.size()))
      before = {static_cast<const char*>(found) + 1, before.end()};
    after = after.substr(0, after.find(end));
  }
  return {before.begin(), after.end()};
}

}  // namespace

std::string_view without_escapes(std::string_view text, std::string& room) {
  static const Pattern fixed_blank = "\u00a0";
  std::size_t escape = text.find('\x1b');
  if (escape == kNone && text.find(fixed_blank.text()) == kNone) return text;
  room.clear();
  for (; escape != kNone; escape = text.find('\x1b')) {
    room += text.substr(0, escape);
    text.remove_prefix(escape + escape_length(text.substr(escape)));
  }
  room += text;
  fixed_blank.replace_all(room, " ");
  return room;
}

void LineFinder::feed(std::string_view bytes) {
  if (bytes.empty()) return;
  ends_a_line_ = bytes.ends_with('\n');
  if (const std::size_t first = bytes.find('\n'); first != kNone) {
    scan(unfinished_.append(bytes, 0, first + 1), 0);
    const std::size_t last = bytes.rfind('\n');
    scan(bytes.substr(first + 1, last - first), 0);
    unfinished_.clear();
    bytes.remove_prefix(last + 1);
  }
  unfinished_ += bytes;
  if (unfinished_.size() <= kLongestKept) return;

  // Escapes go first, so that what is kept is measured as it will be scanned.
  unfinished_ = std::string(without_escapes(unfinished_, room_));
  if (unfinished_.size() < 2 * kReach) return;
  scan(unfinished_, kReach);
  unfinished_.erase(0, unfinished_.size() - 2 * kReach);
  seen_ = kReach;
}

LineFinder::Skimmed LineFinder::skim(const std::function<std::string_view()>& next) {
  Skimmed skimmed;
  LineFinder finder([&](const Found& line) {
    skimmed.found.append(line.text) += '\n';
    skimmed.places.emplace_back(line.number, line.matters_alone);
  });
  for (std::string_view bytes = next(); !bytes.empty(); bytes = next()) {
    if (!skimmed.head.ends_with('\n')) {
      const std::size_t length = std::min(bytes.find('\n'), bytes.size() - 1) + 1;
      skimmed.head += bytes.substr(0, length);
      bytes.remove_prefix(length);
    }
    const std::size_t whole = bytes.rfind('\n') + 1;
    if (whole != 0) finder.feed(std::exchange(skimmed.tail, {}));
    finder.feed(bytes.substr(0, whole));
    skimmed.tail += bytes.substr(whole);
  }
  skimmed.line_feeds = finder.finish();
  return skimmed;
}

void LineFinder::feed(const Skimmed& piece) {
  feed(piece.head);
  std::string_view found = piece.found;
  for (const auto& [number, matters_alone] : piece.places)
    on_line_({take_line(found), line_feeds_ + number, matters_alone});
  line_feeds_ += piece.line_feeds;
  feed(piece.tail);
}

std::uint64_t LineFinder::finish() {
  scan(std::exchange(unfinished_, {}), 0);
  return line_feeds_ + (ends_a_line_ ? 0 : 1);
}

// In pieces of a fixed size, whose count fits a byte, which a compiler turns into vector code.
void LineFinder::count_lines(std::string_view text) {
  constexpr std::size_t kPiece = 240;
  for (; text.size() >= kPiece; text.remove_prefix(kPiece)) {
    std::uint8_t count = 0;
    for (std::size_t i = 0; i < kPiece; ++i)
      count = static_cast<std::uint8_t>(count + (text[i] == '\n' ? 1 : 0));
    line_feeds_ += count;
  }
  line_feeds_ += static_cast<std::uint64_t>(std::ranges::count(text, '\n'));
}

// Triggers in the last `unripe` bytes are left for the next time.
void LineFinder::scan(std::string_view text, std::size_t unripe) {
  using enum Trigger::Wakes;
  if (text.empty()) return;
  text = without_escapes(text, room_);
  const Triggers& known = triggers();
  known.literals.find_all(text, hits_);
  const std::size_t seen = std::exchange(seen_, 0);
  const char* counted = text.begin();
  for (auto hit = hits_.begin(); hit != hits_.end() && hit->end + unripe <= text.size();) {
    if (hit->end <= seen || known.all[hit->literal].wakes == never) {
      ++hit;
      continue;
    }
    const std::string_view line = line_around(text, hit->end);
    // A trigger near the end of a line that was cut gets surroundings of its own.
    const bool is_cut = line.end() == text.begin() + hit->end + kReach;
    const char* limit = is_cut ? line.end() - kReach / 2 : line.end();
    bool alone = false;
    bool failing = false;
    bool detail = false;
    for (; hit != hits_.end() && text.begin() + hit->end <= limit; ++hit) {
      const Trigger::Wakes wakes = known.all[hit->literal].wakes;
      alone |= wakes == always;
      failing |= wakes == with_a_gpu_word;
      detail |= wakes == after_an_error;
    }
    alone = alone || (failing && known.gpu_words.occurs_in(line));
    if (!alone && !detail) continue;
    count_lines({counted, line.end()});
    counted = line.end();
    on_line_({line, line_feeds_ + 1, alone});
  }
  count_lines({counted, text.end()});
}

}  // namespace gpudiag
