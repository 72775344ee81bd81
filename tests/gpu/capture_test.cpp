// Launches that are captured on a real GPU, and made again there.
#include "gpu/frameworks.h"
#include "knowledge/case_table.h"

namespace gpudiag::test {
namespace {

class RealCapture : public testing::Test {
 protected:
  static Words stateful(const std::string& scenario) {
    return {installation::prefix() / "libexec/gpudiag/tests/stateful", scenario};
  }

  [[nodiscard]] fs::path saved() const { return folder_.path() / "capture"; }

  Execution capture(const Words& program, const Words& options = {}) {
    fs::remove_all(saved());
    const Execution ran = exec_in(folder_.path(), Words{"--capture", saved()} + options, program);
    EXPECT_EQ(ran.saved.program.value().capture, saved()) << ran.err;
    return ran;
  }

  Ran again(const Words& options = {}) { return gpudiag(Words{"run", saved(), "--json"} + options); }

  void expect_to_fail_again(const Words& program, const Words& options = {}) {
    const Execution first = capture(program, options);
    const Report report = again().report();
    EXPECT_EQ(report.verdict.status, Status::pass) << program.back() << first.err << render_text(report, {});
    EXPECT_THAT(report.verdict.summary, HasSubstr("`" + first.root().code + "` came back"));
  }

 private:
  ScratchFolder folder_ = scratch();
};

TEST_F(RealCapture, of_each_faulting_case_fails_again) {
  for (const Case& each : all_cases()) {
    if (each.raises_xid) expect_to_fail_again({installation::case_program(each.name), "faulty"});
  }
}

TEST_F(RealCapture, keeps_variables_shared_memory_and_pointers_in_structs_and_buffers) {
  expect_to_fail_again(stateful("state"));
  expect_to_fail_again(stateful("state"), {"--mode", "trace"});
  expect_to_fail_again(stateful("state"), {"--on-fault", "abort", "--guard"});
}

TEST_F(RealCapture, takes_a_kernel_from_a_graph) { expect_to_fail_again(stateful("graph")); }

TEST_F(RealCapture, keeps_a_cluster) {
  if (run_command(stateful("cluster")).err.find("FAILED: 700") == std::string::npos)
    GTEST_SKIP() << "this GPU has no clusters";
  expect_to_fail_again(stateful("cluster"));
}

TEST_F(RealCapture, from_before_the_launch_serves_a_kernel_that_works_in_place) {
  expect_to_fail_again(stateful("in-place"), {"--capture-kernel", "count_down:3"});
}

TEST_F(RealCapture, keeps_a_tensor_map) {
  if (!has("triton")) GTEST_SKIP() << "not installed";
  expect_to_fail_again(python("triton-tensor-map"));
}

TEST_F(RealCapture, shows_a_race_under_the_sanitizer) {
  EXPECT_EQ(capture(stateful("race"), {"--capture-kernel", "sum_without_waiting"}).status, 0);
  EXPECT_EQ(again({"--device", "all", "--repeat", "2"}).status, 0);
  const Ran ran = again({"--sanitize", "race"});
  if (ran.out.find("compute-sanitizer was not found") != std::string::npos) GTEST_SKIP() << "not installed";
  EXPECT_EQ(ran.status, 1);
  EXPECT_EQ(ran.report().findings.at(0).code, "data-race") << ran.out;
  EXPECT_THAT(render_text(ran.report(), {}), HasSubstr("stateful.cu:"));
  EXPECT_EQ(again({"--sanitize", "sync"}).status, 0);
}

}  // namespace
}  // namespace gpudiag::test
