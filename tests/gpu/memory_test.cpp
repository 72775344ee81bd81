// PyTorch's real pool, with its segments fixed and expandable.
#include "gpu/frameworks.h"

namespace gpudiag::test {
namespace {

class RealPool : public WithPyTorch, public testing::WithParamInterface<const char*> {
 protected:
  static Execution run_scenario(const std::string& scenario) {
    return exec_in(scratch().path(), {}, python(scenario), {{"PYTORCH_CUDA_ALLOC_CONF", GetParam()}});
  }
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

INSTANTIATE_TEST_SUITE_P(Segments, RealPool,
                         testing::Values("expandable_segments:False", "expandable_segments:True"));

}  // namespace
}  // namespace gpudiag::test
