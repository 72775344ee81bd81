// The bad index, read from a real GPU's memory after its fault.
#include "gpu/frameworks.h"

namespace gpudiag::test {
namespace {

void expect_the_bad_index(const Execution& ran, std::uint64_t count) {
  ASSERT_TRUE(ran.root().value) << ran.err;
  const BadValue& value = ran.root().value.value();
  EXPECT_EQ(value.index, 7000);
  EXPECT_EQ(value.element, 5U);
  EXPECT_EQ(value.bound, 50U);
  EXPECT_EQ(value.out_of_range, 1U);
  EXPECT_EQ(value.count, count);
}

Words operation(const std::string& name) {
  return {"/usr/bin/env", "python3", gpu_script("indices.py"), name};
}

class RealIndices : public WithPyTorch,
                    public testing::WithParamInterface<std::pair<const char*, std::uint64_t>> {};

TEST_P(RealIndices, are_named_with_their_element_and_bound) {
  expect_the_bad_index(exec_in(scratch().path(), {}, operation(GetParam().first)), GetParam().second);
}

INSTANTIATE_TEST_SUITE_P(PyTorch, RealIndices,
                         testing::Values(std::pair("embedding", 300), std::pair("index_select", 10),
                                         std::pair("index_add", 300), std::pair("gather", 128),
                                         std::pair("scatter", 128), std::pair("subscript", 20),
                                         std::pair("cross_entropy", 20), std::pair("image_loss", 32)),
                         [](const auto& each) { return each.param.first; });

using RealReading = WithPyTorch;

TEST_F(RealReading, works_in_both_modes_and_in_expandable_segments) {
  const EnvironmentChanges expandable = {{"PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True"}};
  for (const char* mode : {"dump", "trace"})
    expect_the_bad_index(exec_in(scratch().path(), {"--mode", mode}, operation("embedding"), expandable),
                         300);
}

}  // namespace
}  // namespace gpudiag::test
