#include "read/sass/loaded_values.h"

namespace gpudiag::sass {
namespace {

constexpr std::size_t kMostLoads = 4;

// An address drops the top bits of a scaled 64-bit value. Only a small one is taken to have had none there.
constexpr std::int64_t kLargestWideValue = std::int64_t{1} << 52U;

// Learns how the address depends on one load, by working it out again for other values.
class LoadTrials {
 public:
  LoadTrials(const FaultScene& scene, const MemoryOperation& faulting, std::size_t load)
      : scene_(scene), faulting_(faulting), load_(load) {}

  [[nodiscard]] std::optional<LoadedValue> describe(const ThreadAccess& access) const {
    const MemoryOperation load = (*scene_.code)[load_].memory().value_or(MemoryOperation());
    const std::optional<std::uint64_t> origin = address_for(0);
    const std::optional<std::uint64_t> next = address_for(1);
    if (!origin || !next || *next == *origin || load.size.value_or(16) > 8) return std::nullopt;
    LoadedValue loaded{.size = load.size.value_or(0),
                       .origin = *origin,
                       .scale = static_cast<std::int64_t>(*next - *origin)};
    if (!fits(loaded, 2) || !fits(loaded, 3)) return std::nullopt;
    loaded.value = kept_value(loaded);
    if (!loaded.value && access.range && access.range->exact())
      loaded.value = value_behind(access.range->first, loaded);
    if (load.space == MemorySpace::global || load.space == MemorySpace::generic) find_source(load, loaded);
    return loaded;
  }

 private:
  // Nothing if an instruction after the load cannot be worked out, since that may have used the value too.
  [[nodiscard]] std::optional<std::uint64_t> address_for(std::int64_t value) const {
    Replay replay(scene_, true, Replay::Supposition{load_, static_cast<std::uint64_t>(value)});
    const std::optional<AddressRange> range = replay.address(faulting_, scene_.fault).range;
    const bool is_sure = range && range->exact() && replay.sources().last_unread <= load_;
    return is_sure ? std::optional(range->first) : std::nullopt;
  }

  [[nodiscard]] bool fits(const LoadedValue& loaded, std::int64_t value) const {
    return address_for(value) ==
           loaded.origin + static_cast<std::uint64_t>(loaded.scale) * static_cast<std::uint64_t>(value);
  }

  // The code's own use of a value shows whether it has a sign.
  [[nodiscard]] std::optional<std::int64_t> kept_value(const LoadedValue& loaded) const {
    const bool is_wide = loaded.size == 8;
    const Replay::Wide bits =
        Replay(scene_, false).value(destination_of((*scene_.code)[load_]), is_wide ? 2 : 1, load_ + 1);
    if (!bits) return std::nullopt;
    // Of 8 bytes, the address may use only 4, as when two indices are loaded at once.
    if (is_wide && !fits(loaded, std::int64_t{1} << 32U)) return std::nullopt;
    if (is_wide || fits(loaded, UINT32_MAX)) return static_cast<std::int64_t>(*bits);
    return static_cast<std::int32_t>(*bits);
  }

  // Where the arithmetic wraps, several values lead to one address, and none is named.
  [[nodiscard]] std::optional<std::int64_t> value_behind(std::uint64_t address,
                                                         const LoadedValue& loaded) const {
    const auto distance = static_cast<std::int64_t>(address - loaded.origin);
    if (loaded.scale < 0 || distance % loaded.scale != 0) return std::nullopt;
    const std::int64_t value = distance / loaded.scale;
    const bool is_one_to_one =
        loaded.size == 8
            ? fits(loaded, std::int64_t{1} << 32U) &&
                  (loaded.scale == 1 || (value < kLargestWideValue && value > -kLargestWideValue))
            : fits(loaded, INT32_MAX) && (fits(loaded, INT32_MIN) || fits(loaded, UINT32_MAX));
    return is_one_to_one && fits(loaded, value) ? std::optional(value) : std::nullopt;
  }

  void find_source(const MemoryOperation& load, LoadedValue& loaded) const {
    Replay replay(scene_);
    const std::optional<AddressRange> range = replay.address(load, load_).range;
    if (!range || !range->exact() || replay.contradicted()) return;
    loaded.address = range->first;
    for (const std::uint32_t offset : replay.sources().constants) {
      if (offset % 8 != 0 || !replay.sources().constants.contains(offset + 4)) continue;
      const Replay::Wide pointer = Replay(scene_).value({Operand::Kind::constant, offset}, 2, load_);
      if (pointer && *pointer <= range->first) loaded.array = std::max(loaded.array, pointer);
    }
  }

  const FaultScene& scene_;
  const MemoryOperation& faulting_;
  std::size_t load_;
};

}  // namespace

std::vector<LoadedValue> loaded_values(const FaultScene& scene, const MemoryOperation& operation,
                                       const ThreadAccess& access) {
  Replay replay(scene);
  replay.address(operation, scene.fault);
  std::vector<LoadedValue> values;
  if (replay.sources().loads.size() > kMostLoads) return values;
  for (const std::size_t load : replay.sources().loads) {
    if (const std::optional<LoadedValue> loaded = LoadTrials(scene, operation, load).describe(access))
      values.push_back(*loaded);
  }
  return values;
}

}  // namespace gpudiag::sass
