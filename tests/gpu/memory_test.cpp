// PyTorch's real pool, with its segments fixed and expandable.
#include "gpu/frameworks.h"

namespace gpudiag::test {
namespace {

class RealPool : public WithPyTorch, public testing::WithParamInterface<const char*> {
 protected:
  static Execution run_program(const Words& options, const Words& program) {
    return exec_in(scratch().path(), options, program, {{"PYTORCH_CUDA_ALLOC_CONF", GetParam()}});
  }
  static Execution run_scenario(const std::string& scenario) { return run_program({}, python(scenario)); }
};

TEST_P(RealPool, places_an_argument_in_its_tensor) {
  const Execution ran = run_scenario("torch-index");
  EXPECT_THAT(render_json(ran.saved), HasSubstr("512-byte tensor")) << ran.err;
}

TEST_P(RealPool, names_the_line_whose_tensors_pile_up) {
  const Execution ran = run_scenario("torch-leak");
  EXPECT_THAT(ran.root().memory.value().holders.at(0).source, has_line("# guilty")) << ran.err;
  EXPECT_GE(ran.root().memory.value().holders.at(0).steps, 8U);
  EXPECT_EQ(ran.root().cause, "capped");
}

TEST_P(RealPool, names_a_request_that_could_never_fit) {
  EXPECT_EQ(run_scenario("torch-memory").root().cause, "too-large");
}

TEST_P(RealPool, is_silent_on_a_refusal_that_the_program_caught) {
  const Execution ran = run_scenario("torch-memory-then-typo");
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.saved.findings, IsEmpty()) << ran.err;
}

TEST_P(RealPool, gives_up_the_bad_value_of_a_triton_kernel) {
  const Execution ran = run_program({}, {"python3", gpu_script("mistakes.py"), "triton-sentinel"});
  ASSERT_TRUE(ran.root().value) << ran.err;
  EXPECT_EQ(ran.root().value.value().index, 8'888'888);
  EXPECT_EQ(ran.root().value.value().bound, 100U);
  EXPECT_THAT(ran.root().source, has_line("# loads"));
  EXPECT_THAT(ran.err, HasSubstr("`row_count`: 10"));
}

TEST_P(RealPool, is_turned_off_so_that_guard_catches_an_overrun) {
  const Execution ran = run_program({"--guard"}, {"python3", gpu_script("guarded.py"), "overrun"});
  EXPECT_EQ(ran.root().cause, "overrun") << ran.err;
  EXPECT_EQ(ran.root().allocation.value().bytes, 4096U);
  EXPECT_THAT(ran.root().allocation.value().allocated_at, has_line("# allocates"));
  EXPECT_THAT(ran.root().source, has_line("# overruns"));
}

INSTANTIATE_TEST_SUITE_P(Segments, RealPool,
                         testing::Values("expandable_segments:False", "expandable_segments:True"));

}  // namespace
}  // namespace gpudiag::test
