#include "read/result_check/value_comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace gpudiag {
namespace {

constexpr std::int64_t kProbeLength = 16;  // Fewer wrong values than this can fit a shift by chance.
constexpr int kMostShiftsTried = 8;

template <typename T>
class Comparison {
 public:
  Comparison(std::string_view values, double tolerance)
      : values_(values),
        count_(static_cast<std::int64_t>(values.size() / sizeof(T) / 2)),
        tolerance_(tolerance) {}

  ValueCheck measure() {
    ValueCheck check{.element_bytes = sizeof(T), .count = static_cast<std::uint64_t>(count_)};
    double max_error = 0;
    bool constant = true;
    for (std::int64_t i = 0; i < count_; ++i) {
      const double error = distance(expected(i), actual(i));
      max_error = std::max(max_error, error);
      if (error <= tolerance_) continue;
      if (check.wrong++ == 0) first_ = i;
      last_ = i;
      constant = constant && distance(actual(i), actual(first_)) == 0;
    }
    if (std::isfinite(max_error)) check.max_error = max_error;
    if (check.wrong == 0) return check;

    check.first_wrong = {static_cast<std::uint64_t>(first_), fmt::to_string(expected(first_)),
                         fmt::to_string(actual(first_))};
    if (constant && check.wrong > 1) check.constant = check.first_wrong->actual;
    if (!constant) check.shift = find_shift();
    return check;
  }

 private:
  [[nodiscard]] T expected(std::int64_t index) const {
    T value{};
    std::memcpy(&value, values_.data() + static_cast<std::size_t>(index) * sizeof value, sizeof value);
    return value;
  }
  [[nodiscard]] T actual(std::int64_t index) const { return expected(count_ + index); }

  // Two NaNs agree; a NaN is infinitely far from anything else.
  static double distance(T a, T b) {
    if (a == b) return 0;
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isnan(a) || std::isnan(b)) return std::isnan(a) && std::isnan(b) ? 0 : INFINITY;
      return std::abs(static_cast<double>(a) - static_cast<double>(b));
    } else {
      return static_cast<double>(static_cast<std::uint64_t>(std::max(a, b)) -
                                 static_cast<std::uint64_t>(std::min(a, b)));
    }
  }

  // Whether the actual value at `index` is the one expected `shift` elements on.
  [[nodiscard]] bool fits(std::int64_t index, std::int64_t shift) const {
    return distance(expected(index + shift), actual(index)) <= tolerance_;
  }
  [[nodiscard]] bool inside(std::int64_t index) const { return index >= 0 && index < count_; }

  // The shift must account for every wrong value that has a source, and those must be the majority.
  [[nodiscard]] std::optional<Shift> verify(std::int64_t elements) const {
    Shift shift{.elements = elements};
    for (std::int64_t i = first_; i <= last_; ++i) {
      if (fits(i, 0)) continue;
      if (!inside(i + elements)) {
        ++shift.beyond_buffer;
      } else if (fits(i, elements)) {
        ++shift.explained;
      } else {
        return std::nullopt;
      }
    }
    const bool convincing = shift.explained >= kProbeLength && shift.explained >= shift.beyond_buffer;
    return convincing ? std::optional(shift) : std::nullopt;
  }

  // Looks for a few of the wrong values, from the middle of their range, among the expected ones. The
  // nearest place wins, because periodic data fits a shift plus any number of periods.
  [[nodiscard]] std::optional<Shift> find_shift() const {
    std::vector<std::int64_t> probe;
    const std::int64_t stride = std::max<std::int64_t>(1, (last_ - first_) / (8 * kProbeLength));
    for (std::int64_t i = first_ + (last_ - first_) * 7 / 16;
         i <= last_ && std::ssize(probe) < kProbeLength;) {
      const bool wrong = !fits(i, 0);
      if (wrong) probe.push_back(i);
      i += wrong ? stride : 1;
    }
    int tried = 0;
    for (std::int64_t size = 1; size < count_ && tried < kMostShiftsTried; ++size) {
      for (const std::int64_t elements : {size, -size}) {
        if (!std::ranges::all_of(probe, [&](auto i) { return inside(i + elements) && fits(i, elements); }))
          continue;
        if (const std::optional<Shift> shift = verify(elements)) return shift;
        ++tried;
      }
    }
    return std::nullopt;
  }

  std::string_view values_;
  std::int64_t count_;
  double tolerance_;
  std::int64_t first_ = 0;  // The range of the wrong values.
  std::int64_t last_ = 0;
};

}  // namespace

Result<ValueCheck> compare_values(std::string_view type, std::string_view values, double tolerance) {
  if (type == "float32") return Comparison<float>(values, tolerance).measure();
  if (type == "float64") return Comparison<double>(values, tolerance).measure();
  if (type == "int8") return Comparison<std::int8_t>(values, tolerance).measure();
  if (type == "int32") return Comparison<std::int32_t>(values, tolerance).measure();
  if (type == "int64") return Comparison<std::int64_t>(values, tolerance).measure();
  if (type == "uint8") return Comparison<std::uint8_t>(values, tolerance).measure();
  if (type == "uint32") return Comparison<std::uint32_t>(values, tolerance).measure();
  if (type == "uint64") return Comparison<std::uint64_t>(values, tolerance).measure();
  return Error{
      fmt::format("its type `{}` is not float32, float64, or int or uint of 8, 32 or 64 bits", type)};
}

}  // namespace gpudiag
