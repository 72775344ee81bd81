// A shift-or filter over pairs of letters rules out nearly every place, and what is left is compared.
#include "read/log/literal_set.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "base/words.h"

namespace gpudiag {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::size_t kWordBytes = 8;  // The filter sees so many of a literal's last letters.
constexpr unsigned kGroups = 8;
constexpr unsigned kGroupsOfShortOnes = 3;
constexpr std::size_t kLetters = 64;

// Six bits of each byte, which are the same in either case.
constexpr std::uint64_t letters_of(std::uint64_t bytes) {
  return (bytes & 0x1f1f'1f1f'1f1f'1f1fU) | (bytes >> 1U & 0x2020'2020'2020'2020U);
}

std::size_t letter_of(char byte) { return letters_of(static_cast<unsigned char>(byte)); }

// The numbers of the four pairs in eight bytes, in 16 bits each.
constexpr std::uint64_t pairs_of(std::uint64_t bytes) {
  const std::uint64_t letters = letters_of(bytes);
  return (letters & 0x003f'003f'003f'003fU) | (letters >> 2U & 0x0fc0'0fc0'0fc0'0fc0U);
}

bool ends_in_any_case(std::string_view text, std::string_view lower) {
  const auto is_same = [](char small, char any) {
    return small == (any >= 'A' && any <= 'Z' ? any - 'A' + 'a' : any);
  };
  return text.size() >= lower.size() && std::equal(lower.rbegin(), lower.rend(), text.rbegin(), is_same);
}

}  // namespace

// A short literal lets much through, so those keep to groups of their own. The others are grouped by their
// endings, since a group also lets through any mixture of its members.
LiteralSet::LiteralSet(std::span<const std::string_view> literals)
    : ruled_out_(kLetters * kLetters, UINT64_MAX), by_group_and_last_letter_(kGroups * kLetters) {
  for (const std::string_view literal : literals) literals_.push_back(words::lower(literal));
  std::vector<std::size_t> order(literals_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t index) {
    return std::string(literals_[index].rbegin(), literals_[index].rend());
  });
  for (std::size_t place = 0; place < order.size(); ++place) {
    const std::string& literal = literals_[order[place]];
    const std::size_t group =
        literal.size() < kWordBytes
            ? std::max<std::size_t>(literal.size() / 2, 1) - 1
            : kGroupsOfShortOnes + place * (kGroups - kGroupsOfShortOnes) / order.size();
    admit(literal, static_cast<unsigned>(group));
    by_group_and_last_letter_[group * kLetters + letter_of(literal.back())].push_back(order[place]);
  }
}

// Outside the literal, any letter may stand.
void LiteralSet::admit(std::string_view literal, unsigned group) {
  const auto letters_at = [&](std::size_t place) {
    return place < literal.size() ? std::pair(letter_of(literal[place]), letter_of(literal[place]) + 1)
                                  : std::pair(std::size_t{0}, kLetters);
  };
  for (std::size_t to_the_end = 0; to_the_end < kWordBytes; ++to_the_end) {
    const auto [first_begin, first_end] = letters_at(literal.size() - 1 - to_the_end);
    const auto [second_begin, second_end] = letters_at(literal.size() - to_the_end);
    const std::uint64_t bit = std::uint64_t{1} << (to_the_end * kGroups + group);
    for (std::size_t second = second_begin; second < second_end; ++second) {
      for (std::size_t first = first_begin; first < first_end; ++first)
        ruled_out_[second * kLetters + first] &= ~bit;
    }
  }
}

// `hopes` has a byte for each letter from `start` on, with a bit for each group that may end there.
void LiteralSet::confirm(std::string_view text, std::size_t start, std::uint64_t hopes,
                         std::vector<Hit>& hits) const {
  for (; hopes != 0; hopes &= hopes - 1) {
    const auto bit = static_cast<std::size_t>(std::countr_zero(hopes));
    const std::size_t last = start + bit / kGroups;
    if (last >= text.size()) return;
    for (const std::size_t index :
         by_group_and_last_letter_[bit % kGroups * kLetters + letter_of(text[last])]) {
      if (ends_in_any_case(text.substr(0, last + 1), literals_[index])) hits.push_back({index, last + 1});
    }
  }
}

void LiteralSet::find_all(std::string_view text, std::vector<Hit>& hits) const {
  hits.clear();
  const std::uint64_t* table = ruled_out_.data();
  std::uint64_t carried = 0;  // What the word before has ruled out of this one.
  const auto take_word = [&](std::size_t start, std::size_t size) {
    std::uint64_t word = 0;
    std::memcpy(&word, text.data() + start, size);
    const std::uint64_t pairs = pairs_of(word);
    const std::uint64_t first = table[pairs & 0xffffU];
    const std::uint64_t second = table[pairs >> 16U & 0xffffU];
    const std::uint64_t third = table[pairs >> 32U & 0xffffU];
    const std::uint64_t fourth = table[pairs >> 48U];
    const std::uint64_t ruled_out = carried | first | second << 16U | third << 32U | fourth << 48U;
    carried = second >> 48U | third >> 32U | fourth >> 16U;
    if (ruled_out != UINT64_MAX) [[unlikely]]
      confirm(text, start, ~ruled_out, hits);
  };
  const std::size_t whole = text.size() - text.size() % kWordBytes;
  for (std::size_t start = 0; start < whole; start += kWordBytes) take_word(start, kWordBytes);
  if (whole != text.size()) take_word(whole, text.size() - whole);
}

bool LiteralSet::occurs_in(std::string_view text) const {
  std::vector<Hit> hits;
  find_all(text, hits);
  return !hits.empty();
}

}  // namespace gpudiag
