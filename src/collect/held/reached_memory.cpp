#include "collect/held/reached_memory.h"

#include <fmt/format.h>

#include "base/bytes.h"
#include "base/words.h"

namespace gpudiag {
namespace {

constexpr std::uint64_t kBytesAtOnce = std::uint64_t{4} << 20U;
constexpr std::size_t kMostLeftOut = 32;

const MemorySpan* span_at(const std::map<std::uint64_t, MemorySpan>& spans, std::uint64_t address) {
  const auto next = spans.upper_bound(address);
  return next != spans.begin() && address < std::prev(next)->second.end() ? &std::prev(next)->second
                                                                          : nullptr;
}

bool is_all_zero(std::string_view bytes) {
  return bytes.starts_with('\0') && bytes.substr(1) == bytes.substr(0, bytes.size() - 1);
}

}  // namespace

ReachedMemory::ReachedMemory(HeldProcess& process, const std::vector<MemorySpan>& known,
                             std::uint64_t limit_bytes)
    : process_(process), limit_bytes_(limit_bytes) {
  for (const MemorySpan& span : known) {
    const auto next = known_.lower_bound(span.address.value);
    const bool overlaps =
        span_at(known_, span.address.value) != nullptr || (next != known_.end() && next->first < span.end());
    if (!overlaps) known_[span.address.value] = span;
  }
}

// A program that maps its own memory may lay one array over several mappings.
MemorySpan ReachedMemory::array_around(const lending::Block& block, std::uint64_t address) const {
  if (const MemorySpan* known = span_at(known_, address)) return *known;
  const auto is_a_mapping = [](const lending::Block* each) {
    return each != nullptr && each->sharing == lending::Sharing::kByDescriptor;
  };
  const lending::Block* first = &block;
  const lending::Block* last = &block;
  while (is_a_mapping(first) && is_a_mapping(process_.block_at(first->address - 1)))
    first = process_.block_at(first->address - 1);
  while (is_a_mapping(last) && is_a_mapping(process_.block_at(last->address + last->bytes)))
    last = process_.block_at(last->address + last->bytes);
  // Between the tensors of a pool, it is only the unused part.
  std::uint64_t begin = first->address;
  std::uint64_t end = last->address + last->bytes;
  const auto above = known_.upper_bound(address);
  if (above != known_.end()) end = std::min(end, above->first);
  if (above != known_.begin()) begin = std::max(begin, std::prev(above)->second.end());
  return {{begin}, end - begin};
}

void ReachedMemory::follow_pointers_in(std::string_view bytes) {
  const std::map<std::uint64_t, lending::Block>& blocks = process_.blocks();
  if (blocks.empty()) return;
  const std::uint64_t lowest = blocks.begin()->first;
  const std::uint64_t extent = blocks.rbegin()->first + blocks.rbegin()->second.bytes - lowest;
  const char* const end = bytes.data() + bytes.size() / sizeof lowest * sizeof lowest;
  for (const char* place = bytes.data(); place != end; place += sizeof lowest) {
    std::uint64_t word = 0;
    std::memcpy(&word, place, sizeof word);
    if (word - lowest >= extent || span_at(reached_, word) != nullptr) continue;
    if (const lending::Block* block = process_.block_at(word)) {
      const MemorySpan array = array_around(*block, word);
      reached_[array.address.value] = array;
      unsaved_.push_back(array);
    }
  }
}

Result<> ReachedMemory::save_array(const MemorySpan& array, PackedFile& data, LaunchCapture& capture) {
  for (std::uint64_t done = 0; done < array.bytes;) {
    const MemorySpan part{{array.address.value + done},
                          std::min({array.bytes - done, kBytesAtOnce, limit_bytes_ - read_bytes_})};
    if (part.bytes == 0) {
      return Error{fmt::format("its last {} are past the limit of {}, which `--capture-limit` raises",
                               words::size(array.bytes - done), words::size(limit_bytes_))};
    }
    const Result<std::string> bytes = process_.read(part.address.value, part.bytes);
    if (!bytes) return bytes.error();
    done += part.bytes;
    read_bytes_ += part.bytes;
    if (is_all_zero(*bytes)) continue;
    follow_pointers_in(*bytes);
    data.add(*bytes);
    const bool goes_on = !capture.saved.empty() && capture.saved.back().end() == part.address.value;
    goes_on ? void(capture.saved.back().bytes += part.bytes) : capture.saved.push_back(part);
  }
  return {};
}

void ReachedMemory::save(PackedFile& data, LaunchCapture& capture) {
  std::size_t left_out = 0;
  while (!unsaved_.empty()) {
    // So that the limit falls on the largest, and not on the indices into it.
    std::vector<MemorySpan> arrays(unsaved_.begin(), unsaved_.end());
    unsaved_.clear();
    std::ranges::stable_sort(arrays, {}, &MemorySpan::bytes);
    for (const MemorySpan& array : arrays) {
      capture.arrays.push_back(array);
      capture.mapped.push_back(array);
      for (const lending::Block* block = process_.block_at(array.address.value);
           block != nullptr && block->address < array.end();
           block = process_.block_at(block->address + block->bytes))
        capture.mapped.push_back({{block->address}, block->bytes});
      if (const Result<> saved = save_array(array, data, capture); !saved && ++left_out <= kMostLeftOut) {
        capture.left_out.push_back(
            {fmt::format("the array of {} at {}", words::size(array.bytes), words::hex(array.address.value)),
             saved.error().message});
      }
    }
  }
  if (left_out > kMostLeftOut)
    capture.left_out.push_back(
        {words::counted(left_out - kMostLeftOut, "more array"), "for the like reasons"});
  capture.mapped = joined_spans(std::move(capture.mapped));
}

}  // namespace gpudiag
