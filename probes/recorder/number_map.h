// A map from a number, for the tables that every launch and every tensor looks into. It is one array, so a
// lookup reads one line of the cache where `std::unordered_map` reads three.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace gpudiag::recorder {

// For choosing an entry of a table by an address.
inline std::size_t mixed(std::uint64_t key) { return key * 0x9e3779b97f4a7c15 >> 40U; }

// A pointer to a value lasts until the next call that adds or removes one.
template <typename Value>
class NumberMap {
 public:
  [[nodiscard]] std::size_t size() const { return size_; }

  // Null if there is none.
  Value* find(std::uint64_t key) {
    Slot& slot = slots_[place_of(key)];
    return slot.is_used ? &slot.value : nullptr;
  }

  Value& put(std::uint64_t key, Value value) {
    if (size_ >= mask_ / 2) grow();
    Slot& slot = slots_[place_of(key)];
    if (!slot.is_used) ++size_;
    slot = {key, true, std::move(value)};
    return slot.value;
  }

  void erase(std::uint64_t key) {
    std::size_t place = place_of(key);
    if (!slots_[place].is_used) return;
    // Entries that had to pass this place move up, or a search would stop short of them.
    for (std::size_t next = (place + 1) & mask_; slots_[next].is_used; next = (next + 1) & mask_) {
      const std::size_t from_its_home = (next - mixed(slots_[next].key)) & mask_;
      if (from_its_home < ((next - place) & mask_)) continue;
      slots_[place] = std::move(slots_[next]);
      place = next;
    }
    slots_[place] = {};
    --size_;
  }

  void clear() { *this = {}; }

 private:
  struct Slot {
    std::uint64_t key = 0;
    bool is_used = false;
    Value value{};
  };

  // The key's own, or the free one that it would take.
  [[nodiscard]] std::size_t place_of(std::uint64_t key) const {
    std::size_t place = mixed(key) & mask_;
    while (slots_[place].is_used && slots_[place].key != key) place = (place + 1) & mask_;
    return place;
  }

  [[gnu::cold, gnu::noinline]] void grow() {
    std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
    mask_ = slots_.size() - 1;
    for (Slot& slot : old) {
      if (slot.is_used) slots_[place_of(slot.key)] = std::move(slot);
    }
  }

  std::size_t mask_ = 63;
  std::size_t size_ = 0;
  std::vector<Slot> slots_ = std::vector<Slot>(mask_ + 1);  // Never more than half are used.
};

}  // namespace gpudiag::recorder
