// What is said of a value that a faulting address was made from.
#include "diagnose/process/loaded_value_rules.h"

#include "support/command.h"

namespace gpudiag::test {
namespace {

class LoadedValueRules : public testing::Test {
 protected:
  static constexpr std::uint64_t kArray = 0x7f00'0000'0000;
  static constexpr std::uint64_t kValues = 0x7f10'0000'0000;

  LoadedValueRules() {
    const KnownAllocation block{.range = {kArray, kArray + (1U << 20U) - 1}};
    memory_.pointers = {{.index = 0, .value = kArray, .block = block}, {.index = 1, .value = kValues}};
  }

  [[nodiscard]] std::optional<ValueAccount> account(const std::string& cause = "wild-index") const {
    const std::uint64_t address =
        loaded_.origin + static_cast<std::uint64_t>(loaded_.scale * loaded_.value.value_or(0));
    const ThreadAccess thread{.range = AddressRange{address, address}, .loaded = {loaded_}};
    return account_of_loaded_value({.size = 4, .from_words = {{0, 0}}}, {.thread = thread}, memory_,
                                   Cause{cause});
  }

  KnownMemory memory_;
  LoadedValue loaded_{.size = 8,
                      .value = 999'999,
                      .address = kValues + 320,
                      .array = kValues,
                      .origin = kArray + 16,
                      .scale = 4096};
};

TEST_F(LoadedValueRules, count_rows_where_an_index_steps_over_several_elements) {
  EXPECT_EQ(account().value().note,
            "the index was 999,999, read from element 40 of argument 2; argument 1 has room for 256 rows of "
            "4,096 bytes");
}

TEST_F(LoadedValueRules, count_from_one_as_fortran_does) {
  loaded_.origin = kArray - 4096;
  EXPECT_THAT(account().value().note, EndsWith("only 1 to 256 lie in argument 1"));
}

TEST_F(LoadedValueRules, take_no_bound_from_a_pools_block) {
  memory_.pointers[0].block.value().facts.pool = "CuPy";
  EXPECT_FALSE(account().value().value.bound);
}

TEST_F(LoadedValueRules, do_not_take_a_negative_value_for_an_overflow) {
  loaded_.value = INT32_MIN;
  loaded_.scale = 4;
  EXPECT_EQ(account("offset-overflow").value().cause.value().name, "wild-index");
}

TEST_F(LoadedValueRules, leave_an_index_alone_when_no_value_would_have_helped) {
  EXPECT_FALSE(account("use-after-free"));
  loaded_.origin = kArray + (std::uint64_t{1} << 33U);
  EXPECT_FALSE(account());
}

TEST(LoadedValueInARealDump, is_named_with_its_element_and_its_bound) {
  const Finding finding =
      gpudiag({"explain", "--json", TESTS_DIR "/../replay/bad-index/dump"}).report().findings.at(0);
  EXPECT_EQ(finding.value.value().index, INT32_MAX);
  EXPECT_EQ(finding.value.value().argument, 2U);
  EXPECT_EQ(finding.value.value().element, 1234U);
  EXPECT_EQ(finding.value.value().bound, 40'000U);
}

}  // namespace
}  // namespace gpudiag::test
