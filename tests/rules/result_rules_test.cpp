#include "diagnose/process/process_rules.h"
#include "support/fake_program.h"

namespace gpudiag::test {
namespace {

constexpr std::uint64_t kBuffer = 0x50000;

ValueCheck shifted_rows() {
  return {.name = "U",
          .address = Address{kBuffer},
          .extents = {10, 20},
          .element_bytes = 8,
          .count = 200,
          .wrong = 200,
          .first_wrong = WrongValue{13, "1", "2"},
          .shift = Shift{-20, 180, 20}};
}

Finding judge(const FakeProgram& program, const ValueCheck& check) {
  return find_failures({.recording = program.recording(), .value_checks = {check}}).at(0);
}

Finding judge(const FakeProgram& program, const LineCheck& check) {
  return find_failures({.recording = program.recording(), .line_checks = {check}}).at(0);
}

TEST(WrongValues, name_the_last_launch_given_the_buffer_before_it_was_read) {
  FakeProgram program;
  program.launch({.pointer = kBuffer});
  program.launch({.pointer = kBuffer + 80});
  program.launch({.pointer = kBuffer + 1600});  // Just past it.
  program.copy_to_host(kBuffer, 1600);
  program.launch({.pointer = kBuffer});

  const Finding finding = judge(program, shifted_rows());
  EXPECT_EQ(finding.kernel.value().launch, 2U);
  EXPECT_EQ(finding.confidence, Confidence::likely);
  EXPECT_EQ(finding.mismatch.value().shift_bytes, -160);
  EXPECT_THAT(finding.message, HasSubstr("shifted by 2 rows (160 bytes)"));
  EXPECT_THAT(finding.notes, Contains(HasSubstr("U(4,2) = 2, expected 1")));
  EXPECT_THAT(finding.notes, Contains(HasSubstr("before the start")));
}

TEST(WrongValues, name_no_launch_when_a_graph_may_have_written_them) {
  FakeProgram program;
  program.launch({.pointer = kBuffer});
  program.launch_graph(30);
  EXPECT_FALSE(judge(program, shifted_rows()).kernel);
}

TEST(WrongValues, without_a_pattern_blame_nobody) {
  const FakeProgram program;
  ValueCheck check = shifted_rows();
  check.shift.reset();
  EXPECT_EQ(judge(program, check).blame, Blame::undetermined);
}

TEST(WrongValues, after_a_fault_are_no_finding_of_their_own) {
  FakeProgram program;
  program.fault_surfaces();
  const std::vector<Finding> findings =
      find_failures({.recording = program.recording(), .value_checks = {shifted_rows()}});
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].code, "illegal-address");
}

class MissingLines : public testing::Test {
 protected:
  MissingLines() {
    program.tap().module_loaded(read(TESTS_BUILD_DIR "/printing.cubin"));
    program.set_printf_fifo(512 << 10);
    program.launch();
  }

  FakeProgram program;
};

TEST_F(MissingLines, that_fill_the_fifo_give_the_size_that_is_enough) {
  program.launch({.kernel = "prints"});
  program.launch({.kernel = "only_asserts"});
  const Finding finding = judge(program, LineCheck{"log", 5000, 1024});
  EXPECT_EQ(finding.code, "printf-overflow");
  EXPECT_EQ(finding.kernel.value().launch, 2U);
  const LostLines& lines = finding.lines.value();
  EXPECT_EQ(lines.lost, 3976U);
  EXPECT_EQ(lines.enough_bytes, 5000U * 512);
  EXPECT_EQ(lines.default_bytes, 8650752U);
  EXPECT_EQ(lines.default_lines, 16896U);
}

TEST_F(MissingLines, of_two_printing_launches_leave_both_as_candidates) {
  program.launches(2, {.kernel = "prints"});
  EXPECT_EQ(judge(program, LineCheck{"log", 5000, 2048}).candidates.size(), 2U);
}

TEST_F(MissingLines, too_few_to_fill_the_fifo_are_no_overflow) {
  program.launch({.kernel = "prints"});
  EXPECT_EQ(judge(program, LineCheck{"log", 100, 10}).code, "wrong-result");
}

TEST_F(MissingLines, with_no_printing_kernel_are_no_overflow) {
  EXPECT_EQ(judge(program, LineCheck{"log", 5000, 2048}).code, "wrong-result");
}

}  // namespace
}  // namespace gpudiag::test
