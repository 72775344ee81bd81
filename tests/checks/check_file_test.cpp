#include "read/result_check/check_file.h"

#include <cmath>
#include <numeric>
#include <random>

#include "gpudiag/result_check.h"
#include "support/command.h"

namespace gpudiag::test {
namespace {

// The file that `leave` writes through the public header.
std::string left_by(const std::function<bool()>& leave) {
  const ScratchFolder folder = scratch();
  setenv("GPUDIAG_CHECK_DIR", folder.path().c_str(), 1);
  EXPECT_TRUE(leave());
  unsetenv("GPUDIAG_CHECK_DIR");
  return read(files_in(folder.path()).at(0));
}

template <typename T>
ValueCheck measure(const std::vector<T>& expected, const std::vector<T>& actual, double tolerance = 0) {
  const std::string file = left_by([&] {
    return check_values("v", nullptr, expected.data(), actual.data(), {expected.size()}, tolerance);
  });
  return must(measure_check(file, "")).values.value();
}

std::vector<float> ramp(std::size_t count) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), 1.0F);
  return values;
}

TEST(Values, any_shift_of_any_data_is_found_with_its_overhang) {
  std::mt19937 random(3);  // NOLINT(cert-msc51-cpp): seeded, so that a failure repeats.
  for (int round = 0; round < 100; ++round) {
    const auto count = static_cast<std::int64_t>(200 + random() % 2000);
    const auto size = 1 + static_cast<std::int64_t>(random()) % (count / 3);
    const std::int64_t shift = round % 2 == 0 ? size : -size;
    std::vector<std::int64_t> expected(static_cast<std::size_t>(count));
    std::ranges::generate(expected, std::ref(random));
    std::vector<std::int64_t> actual;
    for (std::int64_t i = shift; i < count + shift; ++i) {
      actual.push_back(i >= 0 && i < count ? expected[static_cast<std::size_t>(i)] : -1);
    }
    const Shift found = measure(expected, actual).shift.value();
    ASSERT_EQ(found.elements, shift);
    ASSERT_EQ(found.beyond_buffer, size);
  }
}

TEST(Values, a_shift_that_leaves_one_value_unexplained_is_not_claimed) {
  std::vector<float> actual = ramp(1000);
  std::ranges::rotate(actual, actual.begin() + 5);
  ASSERT_EQ(measure(ramp(1000), actual).shift.value().elements, 5);
  actual[100] = -3;
  EXPECT_FALSE(measure(ramp(1000), actual).shift);
}

TEST(Values, a_few_wrong_ones_are_no_shift) {
  std::vector<float> actual = ramp(1000);
  actual[10] = 12;
  actual[11] = 13;
  const ValueCheck check = measure(ramp(1000), actual);
  EXPECT_EQ(check.wrong, 2U);
  EXPECT_EQ(check.first_wrong.value().index, 10U);
  EXPECT_EQ(check.max_error, 1);
  EXPECT_FALSE(check.shift);
}

TEST(Values, never_written_are_a_constant) {
  EXPECT_EQ(measure(ramp(100), std::vector<float>(100)).constant, "0");
}

TEST(Values, within_the_tolerance_are_right_and_nan_never_is) {
  EXPECT_EQ(measure<double>({1, 2}, {1.0005, 2}, 1e-3).wrong, 0U);
  const ValueCheck check = measure<double>({1, 2}, {NAN, 2}, 1e30);
  EXPECT_EQ(check.wrong, 1U);
  EXPECT_FALSE(check.max_error);
}

TEST(Values, large_integers_that_differ_by_one_are_wrong) {
  EXPECT_EQ(measure<std::uint64_t>({1ULL << 60U}, {(1ULL << 60U) + 1}).wrong, 1U);
}

TEST(Lines, are_counted_in_any_order_among_other_output_and_crlf) {
  const std::string file = left_by([] { return check_lines("a \"quoted\" name", {"1", "2", "3", "3"}); });
  const LineCheck check = must(measure_check(file, "title\r\n3\r\n1\r\n\r\n1\n3")).lines.value();
  EXPECT_EQ(check.expected, 4U);
  EXPECT_EQ(check.arrived, 3U);
  EXPECT_EQ(check.repeated, 1U);
}

TEST(CheckFile, that_is_cut_off_newer_or_odd_is_refused_with_the_cause) {
  const std::string head = R"({"version":1,"kind":"values","type":"float32","extents":)";
  EXPECT_THAT(why_not(measure_check(head + "[4]}\n12345678", "")), HasSubstr("cut off"));
  EXPECT_THAT(why_not(measure_check(head + "[4294967296,4294967296]}\n", "")), HasSubstr("does not fit"));
  EXPECT_THAT(why_not(measure_check(head + "[-1]}\n", "")), HasSubstr("extents"));
  EXPECT_THAT(why_not(measure_check(R"({"version":2})", "")), HasSubstr("version 2"));
  EXPECT_THAT(why_not(measure_check(R"({"version":1,"kind":"values","type":"half"})", "")),
              HasSubstr("`half`"));
}

}  // namespace
}  // namespace gpudiag::test
