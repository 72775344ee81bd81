// `--guard` in real frameworks, whose pools it turns off.
#include "gpu/frameworks.h"

namespace gpudiag::test {
namespace {

Words guarded_script(const std::string& scenario) {
  return {"/usr/bin/env", "python3", gpu_script("guarded.py"), scenario};
}

Execution under_guard(const Words& program) { return exec_in(scratch().path(), {"--guard"}, program); }

void expect_the_same_output(const Words& program, Status status) {
  const Execution ran = under_guard(program);
  EXPECT_EQ(ran.out, run_command(program).out) << ran.err;
  EXPECT_EQ(ran.status, 0);
  EXPECT_EQ(ran.saved.verdict.status, status) << ran.err;
}

using RealGuard = WithPyTorch;

TEST_F(RealGuard, catches_the_overrun_of_an_array_of_cupys) {
  const Execution ran = under_guard(guarded_script("cupy-overrun"));
  EXPECT_EQ(ran.root().cause, "overrun") << ran.err;
  EXPECT_EQ(ran.root().allocation.value().bytes, 4096U);
  EXPECT_THAT(ran.root().allocation.value().allocated_at, has_line("# allocates"));
}

TEST_F(RealGuard, leaves_alone_work_on_several_streams) {
  expect_the_same_output(guarded_script("streams"), Status::pass);
}

// Their tensors stay in the pool, which is the warning.
TEST_F(RealGuard, leaves_alone_a_graph) { expect_the_same_output(python("healthy-torch"), Status::warn); }

TEST_F(RealGuard, leaves_alone_a_compiled_graph) {
  expect_the_same_output(guarded_script("compiled-graph"), Status::warn);
}

TEST_F(RealGuard, leaves_alone_a_shared_tensor) {
  expect_the_same_output(guarded_script("shared"), Status::warn);
}

TEST_F(RealGuard, leaves_alone_jax_and_cupy) {
  for (const std::string framework : {"jax", "cupy"}) {
    if (!has(framework)) GTEST_SKIP() << "not installed";
    expect_the_same_output(python("healthy-" + framework), Status::pass);
  }
}

TEST_F(RealGuard, leaves_a_pattern_in_fresh_memory) {
  EXPECT_EQ(under_guard(guarded_script("unset")).out, "nan\n");
}

}  // namespace
}  // namespace gpudiag::test
