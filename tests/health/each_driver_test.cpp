// `check` and `run` on stand-ins that offer only what each driver's own headers declare.
#include <fmt/format.h>

#include "base/build_info.h"
#include "diagnose/health/node_rules.h"
#include "health/stand_in_node.h"

namespace gpudiag::test {
namespace {

class NodeWithDriver : public StandInNode, public testing::WithParamInterface<int> {
 protected:
  NodeWithDriver() { set("LD_LIBRARY_PATH", fmt::format(TESTS_BUILD_DIR "/stand_ins/{}", GetParam())); }
};

INSTANTIATE_TEST_SUITE_P(Branch, NodeWithDriver, testing::Values(STAND_IN_DRIVERS),
                         testing::PrintToStringParamName());

TEST_P(NodeWithDriver, passes_when_well) {
  if (build::kCudaMajor >= 13 && GetParam() < 580) GTEST_SKIP() << "this build needs a newer driver";
  const Report report = passive();
  EXPECT_EQ(report.verdict.status, Status::pass);
  EXPECT_THAT(report.findings, IsEmpty());
  EXPECT_EQ(report.node.value().driver.value().cuda.value().major, GetParam() >= 580 ? 13 : 12);
}

TEST_P(NodeWithDriver, has_its_gpus_exercised) {
  if (build::kCudaMajor >= 13 && GetParam() < 580) GTEST_SKIP() << "this build needs a newer driver";
  const Report report = check();
  const Node& node = report.node.value();
  if (std::empty(build::kNativeCode) && node.driver.value().cuda < node.runtime.value().cuda)
    GTEST_SKIP() << "this driver cannot compile this build's PTX";
  EXPECT_EQ(report.verdict.status, Status::pass);
  EXPECT_EQ(report.health.value().exercised, 2U);
}

TEST_P(NodeWithDriver, fails_on_what_every_driver_can_report) {
  for (const char* reading : {"1.ecc_uncorrected=1", "1.remap_failed=1", "1.fabric_status=999"})
    EXPECT_EQ(passive(reading).verdict.status, Status::fail) << reading;
}

TEST_P(NodeWithDriver, knows_that_mps_is_on) {
  set("CUDA_MPS_PIPE_DIRECTORY", folder());
  EXPECT_FALSE(check().node.value().gpus.at(0).mps);
  write(folder() / "control", "");
  set("STAND_IN_MPS", "1");
  EXPECT_TRUE(check().node.value().gpus.at(0).mps);
}

TEST(OwnKernels, need_native_code_or_ptx_that_the_driver_can_compile) {
  const auto obstacle = [](Version driver, Version capability) -> std::string {
    Node node;
    node.driver.emplace().cuda = driver;
    node.runtime = {.cuda = {12, 9}, .native_code = {{7, 0}, {8, 0}}, .ptx = {{8, 0}}};
    Gpu gpu;
    gpu.compute_capability = capability;
    return build_obstacle(node, &gpu).value_or(Finding()).code;
  };
  EXPECT_EQ(obstacle({12, 2}, {7, 0}), "");
  EXPECT_EQ(obstacle({12, 2}, {8, 9}), "");
  EXPECT_EQ(obstacle({12, 2}, {9, 0}), "driver-too-old");
  EXPECT_EQ(obstacle({12, 9}, {9, 0}), "");
  EXPECT_EQ(obstacle({13, 0}, {12, 0}), "");
  EXPECT_EQ(obstacle({11, 8}, {8, 0}), "driver-too-old");
  EXPECT_EQ(obstacle({13, 0}, {6, 1}), "no-kernel-image");
}

}  // namespace
}  // namespace gpudiag::test
