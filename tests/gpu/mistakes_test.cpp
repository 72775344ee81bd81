// Programs as people write them, each with one mistake, against what `exec` should say of it.
#include "gpu/frameworks.h"

namespace gpudiag::test {
namespace {

class RealCudaMistake : public testing::Test {
 protected:
  void SetUp() override {
    if (run_command({"/bin/sh", "-c", "command -v nvcc"}).status != 0) GTEST_SKIP() << "no nvcc";
    static const Ran built = run_command({"/usr/bin/env", "nvcc", "-g", "-O1", "-lineinfo", "-arch=native",
                                          gpu_script("mistakes.cu"), "-lcublas", "-o", program()});
    ASSERT_EQ(built.status, 0) << built.err;
  }

  static Execution make(const std::string& mistake, const Words& options = {}) {
    return exec_in(scratch().path(), options, {program(), mistake});
  }

 private:
  static std::string program() {
    static const ScratchFolder folder = scratch();
    return folder.path() / "mistakes";
  }
};

TEST_F(RealCudaMistake, in_a_template_has_the_line_of_its_launch) {
  const Execution ran = make("template");
  EXPECT_THAT(ran.kernel().launched_from.at(0).text, EndsWith("// here")) << ran.err;
}

TEST_F(RealCudaMistake, through_a_pointer_in_a_struct_is_an_overflow) {
  const Execution ran = make("offset");
  EXPECT_THAT(ran.root().message, HasSubstr("as if a 32-bit offset had overflowed")) << ran.err;
}

TEST_F(RealCudaMistake, in_deep_recursion_is_a_stack_overflow) {
  const Execution ran = make("recursion");
  EXPECT_EQ(ran.root().code, "stack-overflow") << ran.err;
}

TEST_F(RealCudaMistake, in_an_atomic_has_its_thread_and_its_value) {
  const Execution ran = make("atomic");
  ASSERT_TRUE(ran.root().value) << ran.err;
  EXPECT_EQ(ran.root().value.value().index, 1'700'000'000);
  EXPECT_EQ(ran.root().thread.value().index, (Dim3{41, 0, 0}));
}

TEST_F(RealCudaMistake, at_a_barrier_shows_the_warps_that_wait_and_those_that_spin) {
  const Execution ran = make("barrier", {"--hang-after", "1s"});
  EXPECT_THAT(ran.root().source, has_line("// barrier")) << ran.err;
  EXPECT_THAT(ran.err, HasSubstr("warps 2 at the barrier"));
  EXPECT_THAT(ran.err, HasSubstr("warps 1 at "));
}

TEST_F(RealCudaMistake, under_thrust_has_the_users_line_and_the_iterator) {
  const Execution ran = make("thrust");
  EXPECT_THAT(ran.root().message, HasSubstr("past the end of")) << ran.err;
  EXPECT_THAT(ran.kernel().launched_from, has_line("// thrust"));
}

TEST_F(RealCudaMistake, in_a_product_has_its_leading_dimension_named) {
  const Execution too_long = make("long-ldb");
  EXPECT_THAT(too_long.root().message, HasSubstr("`ldb`")) << too_long.err;
  const Execution too_short = make("short-lda");
  EXPECT_THAT(too_short.root().message, HasSubstr("`lda` is not valid")) << too_short.err;
  EXPECT_THAT(too_short.root().surfaced_at.value().source, has_line("// gemm"));
}

class RealPythonMistake : public WithPyTorch {
 protected:
  static Execution make(const Words& mistake, EnvironmentChanges environment = {}) {
    return exec_in(scratch().path(), {}, Words{"python3", gpu_script("mistakes.py")} + mistake,
                   std::move(environment));
  }
};

TEST_F(RealPythonMistake, in_a_worker_fails_its_pool_and_does_not_hang_it) {
  const Execution ran = make({"worker"});
  EXPECT_EQ(ran.status, 1) << ran.err;
  EXPECT_THAT(ran.kernel().launched_from, has_line("# picks"));
}

TEST_F(RealPythonMistake, in_a_test_lets_the_suite_end_and_names_the_case) {
  const Execution ran =
      exec_in(scratch().path(), {},
              {"python3", "-m", "pytest", "-p", "no:cacheprovider", "-v", gpu_script("mistakes.py")});
  EXPECT_THAT(ran.out, HasSubstr("test_on_the_host PASSED"));
  EXPECT_THAT(ran.kernel().test, HasSubstr("test_pick[8]")) << ran.err;
}

TEST_F(RealPythonMistake, in_compiled_code_has_the_fused_operations_named) {
  for (const char* mode : {"default", "reduce-overhead"}) {
    const Execution ran = make({"compiled", mode});
    EXPECT_EQ(ran.saved.findings.size(), 1U) << ran.err;
    EXPECT_THAT(ran.root().message, HasSubstr("embedding")) << ran.err;
  }
}

TEST_F(RealPythonMistake, in_cupy_is_one_wild_index_with_its_source) {
  if (!has("cupy")) GTEST_SKIP() << "not installed";
  const Execution ran = make({"cupy-narrow-indices"});
  EXPECT_EQ(ran.saved.findings.size(), 1U) << ran.err;
  EXPECT_THAT(ran.root().message, HasSubstr("wild index"));
  EXPECT_THAT(ran.err, HasSubstr("of argument 2"));
}

TEST_F(RealPythonMistake, in_the_capture_of_a_graph_has_its_line) {
  const Execution ran = make({"wait-in-a-capture"});
  EXPECT_THAT(ran.root().surfaced_at.value().source, has_line("# waits")) << ran.err;
}

// These two fill the GPU for a moment.
TEST_F(RealPythonMistake, that_keeps_every_result_piles_up_even_if_it_tidies_up) {
  for (const char* pool : {"expandable_segments:False", "expandable_segments:True"}) {
    const Execution ran = make({"leak"}, {{"PYTORCH_CUDA_ALLOC_CONF", pool}});
    EXPECT_EQ(ran.root().cause, "pile-up") << ran.err;
    EXPECT_THAT(ran.root().source, has_line("# leaks"));
  }
}

TEST_F(RealPythonMistake, that_pins_every_segment_is_fragmentation) {
  const Execution ran = make({"fragments"});
  EXPECT_EQ(ran.root().cause, "fragmented") << ran.err;
}

}  // namespace
}  // namespace gpudiag::test
